import { Failure } from '../system/errors.ts';
import { withoutLogins } from '../system/redact.ts';
import { git, tryGit } from './run.ts';

/** A repository elsewhere, and a branch, tag or commit in it. */
export interface GitRemote {
  url: string;
  ref?: string;
}

/** True for a URL, and for SSH's `host:path` form. */
export function isGitUrl(source: string): boolean {
  return /^[^/:]+:/.test(source);
}

/** Reads `URL#REF`, with or without npm's `git+`. */
export function parseRemote(source: string): GitRemote {
  const [, url = source, ref] = /^(?:git\+)?(.+?)(?:#([^#]*))?$/s.exec(source) ?? [];
  return { url, ref: ref || undefined };
}

/** The commit of `HEAD` and of each branch and tag, by full ref name. */
export async function listRefs(url: string, timeoutMs?: number): Promise<Map<string, string>> {
  const listing = await reach('/', ['ls-remote', '--', url, 'HEAD', 'refs/heads/*', 'refs/tags/*'], url, timeoutMs);
  // An annotated tag is followed by `NAME^{}` with its commit, and that later entry wins.
  return new Map(
    [...listing.matchAll(/^(\w+)\t(.+?)(?:\^\{\})?$/gm)].map(([, commit = '', name = '']) => [name, commit]),
  );
}

export interface Revision {
  /** What to ask the remote for. */
  name: string;
  commit: string;
}

export function findRevision({ url, ref = 'HEAD' }: GitRemote, refs: Map<string, string>): Revision {
  for (const name of [ref, `refs/tags/${ref}`, `refs/heads/${ref}`]) {
    const commit = refs.get(name);
    if (commit) return { name, commit };
  }
  if (/^([\da-f]{40}|[\da-f]{64})$/i.test(ref)) return { name: ref.toLowerCase(), commit: ref.toLowerCase() };
  const lacking = ref === 'HEAD' ? 'default branch' : `branch or tag ${ref}`;
  throw new Failure('no-such-ref', `${withoutLogins(url)} has no ${lacking}.`, {
    fix: 'After the URL, put # and a branch, a tag or the whole id of a commit.',
  });
}

/** Fetches one commit into a new repository in the empty `folder`, without checking it out. Gives the commit's id. */
export async function fetchRevision(url: string, { name, commit }: Revision, folder: string): Promise<string> {
  await git(folder, ['init', '--template=', ...(commit.length === 64 ? ['--object-format=sha256'] : [])]);
  await reach(folder, ['fetch', '--quiet', '--depth=1', '--no-tags', '--', url, name], url);
  return (await git(folder, ['rev-parse', '--verify', 'FETCH_HEAD^{commit}'])).trim();
}

async function reach(folder: string, args: string[], url: string, timeoutMs?: number): Promise<string> {
  const { status, stdout, stderr } = await tryGit(folder, args, { timeoutMs });
  if (status === 0) return stdout;
  throw new Failure('git-failed', withoutLogins(`Cannot read ${url}\n${stderr.trim().slice(-1000)}`), {
    fix: 'Check the address, your connection and your access to it.',
  });
}
