import { z } from 'zod';
import { caller } from '../system/caller.ts';
import type { Resource } from './download.ts';

export const GitHubRelease = z.object({
  tag_name: z.string(),
  assets: z.array(z.object({ name: z.string(), browser_download_url: z.string(), digest: z.string().nullish() })),
});

/** Where GitHub describes the release with this tag, or else the latest. */
export function releaseOnGitHub(repository: string, tag?: string): Resource {
  const api = (caller().env.CODEX_DEVPOD_GITHUB_API || 'https://api.github.com').replace(/\/+$/, '');
  return {
    url: `${api}/repos/${repository}/releases/${tag ? `tags/${tag}` : 'latest'}`,
    headers: { accept: 'application/vnd.github+json' },
  };
}
