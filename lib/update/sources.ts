import { existsSync, statSync } from 'node:fs';
import { list } from 'tar';
import { fetchRevision, findRevision, isGitUrl, listRefs, parseRemote } from '../git/remote.ts';
import { git, tryGit } from '../git/run.ts';
import { withProgress } from '../system/dialog.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { parseObject } from '../system/fields.ts';
import { hostPath } from '../system/paths.ts';
import { withoutLogins } from '../system/redact.ts';
import type { Installation } from './installation.ts';
import { asVersion, noRelease, type OfferQuery, pickRelease, type UpdateOffer } from './offer.ts';
import path from 'node:path';

const OTHER_SOURCE = 'Name a checkout, a git URL, a release feed or github:OWNER/REPO with --update-source.';

/** The setting, else this copy's origin. A copy that was installed from a release's tag follows the releases. */
export function updateSourceOf(setting: string | undefined, { origin }: Installation): string {
  const source = setting || origin || '/';
  // A URL stays a URL even if a folder has its name: a project could make `github:owner/repo`, and be installed.
  if (!isGitUrl(source)) return hostPath(source);
  const { url, ref } = parseRemote(source);
  return !setting && asVersion(ref) ? url : source;
}

export async function findOffer(source: string, query: OfferQuery): Promise<UpdateOffer> {
  if (path.isAbsolute(source)) return localOffer(source, query);
  if (/^(git\+)?(http|git|ftp):\/\/(?!([^/?#]*@)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?\/)/i.test(source)) {
    throw usageFailure(`Anyone on the way could change what ${withoutLogins(source)} sends.`, 'Use HTTPS or SSH.');
  }
  if (source.startsWith('github:')) {
    const repository = /^github:([\w-]+\/[\w.-]+)$/.exec(source)?.[1];
    if (!repository) throw usageFailure(`${source} is not of the form github:OWNER/REPO.`, OTHER_SOURCE);
    return (await import('./published.ts')).gitHubOffer(repository, query);
  }
  if (/^https?:\/\/.*\.json(\?|$)/.test(source)) return (await import('./published.ts')).feedOffer(source, query);
  return gitOffer(source, query);
}

async function localOffer(source: string, { wanted }: OfferQuery): Promise<UpdateOffer> {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new Failure('no-source', `There is no folder or file at ${source}.`, { fix: OTHER_SOURCE });
  const version = stats.isDirectory() ? versionInFolder(source, source) : await versionInTarball(source);
  if (wanted && wanted !== version) throw noRelease(source, wanted);
  const head = existsSync(path.join(source, '.git')) ? await tryGit(source, ['rev-parse', 'HEAD']) : undefined;
  const commit = head?.status === 0 ? head.stdout.trim() : undefined;
  return { version, commit, fetch: () => Promise.resolve({ path: source, version }) };
}

/** Offers a release tag. If the URL names a ref, or there is no such tag, offers that ref or the default branch. */
async function gitOffer(source: string, { wanted, timeoutMs }: OfferQuery): Promise<UpdateOffer> {
  const remote = parseRemote(source);
  const shown = withoutLogins(source);
  const refs = await listRefs(remote.url, timeoutMs);
  const releases = [...refs].flatMap(([name, commit]) => {
    const version = asVersion(/^refs\/tags\/(.*)/.exec(name)?.[1]);
    return version ? [{ version, name, commit }] : [];
  });
  const release = remote.ref ? undefined : pickRelease(releases, wanted);
  const revision = release ?? findRevision(remote, refs);
  const fetch: UpdateOffer['fetch'] = async (draft) => {
    const commit = await withProgress(`Fetching ${shown}`, () => fetchRevision(remote.url, revision, draft));
    await git(draft, ['checkout', '--quiet', '--detach', commit]);
    const version = release?.version ?? versionInFolder(draft, shown);
    if (wanted && wanted !== version) throw noRelease(shown, wanted);
    return { path: draft, version };
  };
  if (release) return { version: release.version, fetch };
  if (wanted && !remote.ref && releases.length > 0) throw noRelease(shown, wanted);
  return { commit: revision.commit, fetch };
}

function versionInFolder(folder: string, shown: string): string {
  return versionIn(readText(path.join(folder, 'package.json')), shown);
}

async function versionInTarball(file: string): Promise<string> {
  const chunks: Buffer[] = [];
  const filter = (name: string): boolean => /^[^/]+\/package\.json$/.test(name);
  // A file that is no tarball gives no manifest, and is reported as lacking one.
  await list({ file, filter, onReadEntry: (entry) => entry.on('data', (chunk) => chunks.push(chunk)) }).catch(() => {});
  return versionIn(Buffer.concat(chunks).toString(), file);
}

function versionIn(manifest: string | undefined, shown: string): string {
  const { name, version } = parseObject(manifest) ?? {};
  const found = name === 'codex-devpod' && asVersion(version);
  if (found) return found;
  throw new Failure('no-source', `${shown} holds no package.json of codex-devpod.`, { fix: OTHER_SOURCE });
}
