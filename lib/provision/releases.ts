import { z } from 'zod';
import { type Checksum, fetchJson, type Resource } from '../http/download.ts';
import { GitHubRelease, releaseOnGitHub } from '../http/github.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { readNpmSettings } from './npm-settings.ts';
import { isVersion } from './policy.ts';
import type { CodexTarget } from './targets.ts';

/** A published package of Codex. */
export interface Archive {
  resource: Resource;
  checksum: Checksum;
  /** The package's folder within the archive: empty, or ending with a slash. */
  prefix: string;
}

interface Publisher {
  name: string;
  latest(timeoutMs: number): Promise<string>;
  archive(version: string, target: CodexTarget): Promise<Archive>;
}

export const LOOK_UP_MS = 30_000;

const NpmRelease = z.object({
  version: z.string(),
  dist: z.object({ tarball: z.string(), integrity: z.string().optional() }),
});
const NpmIndex = z.object({
  'dist-tags': z.record(z.string(), z.string()),
  versions: z.record(z.string(), z.unknown()),
});

const npm: Publisher = {
  name: 'npm',
  latest: async (timeoutMs) => (await npmRelease('latest', timeoutMs)).version,
  async archive(version, { platform, triple }) {
    const { resource, integrity = '' } = await npmRelease(`${version}-${platform}`, LOOK_UP_MS);
    const digest = /\bsha512-(\S+)/.exec(integrity)?.[1];
    if (!digest) throw new Error('The registry gives no SHA-512 checksum for it.');
    const hex = Buffer.from(digest, 'base64').toString('hex');
    return { resource, checksum: { algorithm: 'sha512', hex }, prefix: `package/vendor/${triple}/` };
  },
};

const gitHub: Publisher = {
  name: 'GitHub',
  latest: async (timeoutMs) => (await gitHubRelease(timeoutMs)).tag_name.replace(/^rust-v/, ''),
  async archive(version, { triple }) {
    const name = `codex-package-${triple}.tar.gz`;
    const { assets } = await gitHubRelease(LOOK_UP_MS, `rust-v${version}`);
    const asset = assets.find((candidate) => candidate.name === name);
    const hex = /^sha256:(\w+)$/.exec(asset?.digest ?? '')?.[1];
    if (!asset || !hex) throw new Error(`The release has no ${name} with a SHA-256 checksum.`);
    return { resource: { url: asset.browser_download_url }, checksum: { algorithm: 'sha256', hex }, prefix: '' };
  },
};

const PUBLISHERS = [npm, gitHub];

export function latestVersion(timeoutMs: number): Promise<string> {
  return askPublishers('look up the latest Codex', async (publisher) => {
    const version = await publisher.latest(timeoutMs / PUBLISHERS.length);
    if (!isVersion(version)) throw new Error(`${JSON.stringify(version.slice(0, 40))} is not a version.`);
    return version;
  });
}

/** Asks each publisher in turn, until one succeeds. `goal` completes "Cannot …" if none does. */
export async function askPublishers<Result>(goal: string, ask: (from: Publisher) => Promise<Result>): Promise<Result> {
  const errors: unknown[] = [];
  let reasons = '';
  for (const publisher of PUBLISHERS) {
    try {
      return await ask(publisher);
    } catch (error) {
      // Trying another publisher would hide a wrong checksum, and cannot cure a full disk.
      if (hasCode(error, 'wrong-checksum', 'ENOSPC', 'EDQUOT')) throw error;
      errors.push(error);
      reasons += `\n  ${publisher.name}: ${error instanceof z.ZodError ? 'The answer is not a release.' : messageOf(error)}`;
    }
  }
  const trouble = errors
    .filter((error) => error instanceof Failure)
    .find(({ code }) => !/^(not-found|no-npm)$/.test(code));
  throw new Failure('codex-unavailable', `Cannot ${goal}.${reasons}`, {
    fix: trouble?.fix ?? 'Choose a released version with --version; `npm view @openai/codex versions` lists them.',
  });
}

async function npmRelease(
  versionOrTag: string,
  timeoutMs: number,
): Promise<{ version: string; resource: Resource; integrity?: string }> {
  const settings = await readNpmSettings();
  const endsAt = Date.now() + timeoutMs;
  const index = settings.resource(`${settings.registry}@openai%2fcodex`);
  const found = await fetchJson({ ...index, url: `${index.url}/${versionOrTag}` }, timeoutMs).catch(
    async (error: unknown) => {
      if (!hasCode(error, 'not-found')) throw error;
      // Some private registries serve only the whole index, which is megabytes long.
      const headers = { ...index.headers, accept: 'application/vnd.npm.install-v1+json, application/json' };
      const all = NpmIndex.parse(await fetchJson({ ...index, headers }, Math.max(endsAt - Date.now(), 1)));
      const release = all.versions[all['dist-tags'][versionOrTag] ?? versionOrTag];
      if (!release) throw error;
      return release;
    },
  );
  const { version, dist } = NpmRelease.parse(found);
  return { version, resource: settings.resource(dist.tarball), integrity: dist.integrity };
}

async function gitHubRelease(timeoutMs: number, tag?: string): Promise<z.infer<typeof GitHubRelease>> {
  return GitHubRelease.parse(await fetchJson(releaseOnGitHub('openai/codex', tag), timeoutMs));
}
