import path from 'node:path';
import { z } from 'zod';
import { downloadVerified, fetchJson } from '../http/download.ts';
import { GitHubRelease, releaseOnGitHub } from '../http/github.ts';
import { withProgress } from '../system/dialog.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { withoutLogins } from '../system/redact.ts';
import { asVersion, noRelease, type OfferQuery, pickRelease, type UpdateOffer } from './offer.ts';

const Version = z.string().transform(asVersion).pipe(z.string());
const FeedRelease = z.object({ version: Version, url: z.string(), sha256: z.string().optional() });
const Feed = z.object({ format: z.literal(1), releases: z.array(FeedRelease) });
const OurRelease = GitHubRelease.extend({ tag_name: Version });

export async function feedOffer(url: string, { wanted, timeoutMs }: OfferQuery): Promise<UpdateOffer> {
  const { releases } = understood(Feed, await fetchJson({ url }, timeoutMs), url);
  const release = pickRelease(releases, wanted);
  if (!release) throw noRelease(withoutLogins(url), wanted);
  return tarballOffer(release.version, new URL(release.url, url).href, release.sha256);
}

export async function gitHubOffer(repository: string, { wanted, timeoutMs }: OfferQuery): Promise<UpdateOffer> {
  const resource = releaseOnGitHub(repository, wanted && `v${wanted}`);
  const answer = await fetchJson(resource, timeoutMs).catch((error: unknown) =>
    Promise.reject(hasCode(error, 'not-found') ? noRelease(`github:${repository}`, wanted) : error),
  );
  const { tag_name: version, assets } = understood(OurRelease, answer, resource.url);
  const asset = assets.find(({ name }) => name === `codex-devpod-${version}.tgz`);
  return tarballOffer(version, asset?.browser_download_url, /^sha256:(.*)/.exec(asset?.digest ?? '')?.[1]);
}

function tarballOffer(version: string, url: string | undefined, sha256 = ''): UpdateOffer {
  if (!url || !/^[\da-f]{64}$/i.test(sha256)) {
    throw new Failure('no-checksum', `Release ${version} has no codex-devpod-${version}.tgz with a SHA-256 checksum.`, {
      fix: 'Ask its publisher to add one, or name another source with --update-source.',
    });
  }
  return {
    version,
    async fetch(draft) {
      const file = path.join(draft, 'package.tgz');
      await withProgress(`Downloading codex-devpod ${version}`, (progress) =>
        downloadVerified({ url }, { algorithm: 'sha256', hex: sha256.toLowerCase() }, file, progress),
      );
      return { path: file, version };
    },
  };
}

function understood<Shape>(schema: z.ZodType<Shape>, answer: unknown, url: string): Shape {
  const { data, error } = schema.safeParse(answer);
  if (!error) return data;
  const field = error.issues[0]?.path.join('.') || 'the answer';
  throw new Failure('bad-feed', `${withoutLogins(url)} does not describe releases: ${field} is missing or wrong.`, {
    fix: 'Check the update-source setting, or tell its publisher.',
  });
}
