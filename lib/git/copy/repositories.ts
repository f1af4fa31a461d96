import { existsSync } from 'node:fs';
import path from 'node:path';
import copyScript from '../../../remote-scripts/git-copy.sh';
import type { Link } from '../../link/link.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { toRaw } from '../../system/raw-path.ts';
import type { Checkout } from '../checkout.ts';
import { type InnerRepo, listInner, locationOf } from '../exchange/inner.ts';
import type { SideState } from '../exchange/objects.ts';
import { GitShell } from '../exchange/shell.ts';
import { type Location, Side } from '../exchange/side.ts';
import { hostLocation } from '../own-git.ts';
import { type GitOptions, hostLink } from '../run.ts';
import { type CopySite, copyRef, type Position } from './source.ts';

/** One of the host's repositories: the project's, or a submodule's. */
export interface HostRepository extends SideState {
  /** The submodules that lead to it from the project's. */
  way: InnerRepo[];
}

/** Runs `work` with the checkout's repository. Its shells end with the work. */
export async function withRepository<Result>(
  checkout: Checkout,
  work: (host: HostRepository, shellAt: (name: string, link: Link) => GitShell) => Promise<Result>,
  options?: GitOptions,
): Promise<Result> {
  const { gitDir, common } = checkout;
  // A worktree may have been closed since, and its refs are all in the common directory.
  const location = existsSync(gitDir) ? hostLocation(checkout) : { gitDir: common, common };
  const shells = [new GitShell('the host', () => hostLink(location.gitDir, options), { functions: copyScript })];
  const shellAt = (name: string, link: Link): GitShell => {
    const shell = new GitShell(name, () => link, { functions: copyScript });
    shells.push(shell);
    return shell;
  };
  try {
    return await work(await lookAt(new Side(shells[0] as GitShell, location), []), shellAt);
  } finally {
    for (const shell of shells) shell.close();
  }
}

/** The submodules that the host has checked out. No others are copied, so a copy's `.gitmodules` names nothing here. */
export async function submodulesOf(host: HostRepository): Promise<HostRepository[]> {
  const { shell, location } = host.side;
  const found: HostRepository[] = [];
  for (const inner of await listInner(host)) {
    const side = new Side(shell, locationOf(inner, location));
    if (inner.workTree !== undefined) found.push(await lookAt(side, [...host.way, inner]));
  }
  return found;
}

/** The project's repository and, at any depth, its submodules. */
export async function everyRepository(host: HostRepository): Promise<HostRepository[]> {
  const all = [host];
  for (const one of all) all.push(...(await submodulesOf(one)));
  return all;
}

/** A submodule's path in the repository above it. */
export function pathOf({ way }: HostRepository): string {
  return toRaw(way.at(-1)?.workTree ?? '');
}

/** The commit of a submodule that a commit of the repository above it has. */
export async function linkedCommit(
  outer: HostRepository,
  commit: string,
  submodule: HostRepository,
): Promise<string | undefined> {
  const entry = await outer.side.git(['--literal-pathspecs', 'ls-tree', commit, '--', pathOf(submodule)]);
  return /^160000 commit (\w+)/.exec(entry)?.[1];
}

/** The counterpart of one of the host's repositories in a copy. */
export function copyOf(host: HostRepository, shell: GitShell, { top, store }: CopySite): SideState {
  const gitDir = path.posix.join(top, '.git');
  const outermost: Location = { gitDir, common: gitDir, workTree: top, seed: store?.folder };
  const location = host.way.reduce<Location>((outer, inner) => locationOf(inner, outer), outermost);
  // A history that the host has deepened since gets a store of its own.
  const seed = location.seed && path.posix.join(location.seed, hexDigest(host.shallow.join(), 8));
  return { ...host, items: new Map(), side: new Side(shell, { ...location, seed }) };
}

/** The values of a copy's refs on the host. */
export async function readRefs(
  { side }: HostRepository,
  id: string,
): Promise<Partial<Position & Record<'base' | 'next', string>>> {
  const listing = await side.git(['for-each-ref', '--format=%(refname:lstrip=-1) %(objectname)', copyRef(id, '')]);
  return Object.fromEntries(listing.split('\n').map((line) => line.split(' ') as [string, string]));
}

/** An undefined value deletes the ref. The reflog keeps each earlier value, in case the agent has discarded that work. */
export async function writeRefs(
  { side }: HostRepository,
  id: string,
  values: Partial<Record<Parameters<typeof copyRef>[1], string>>,
): Promise<void> {
  const lines = Object.entries<string | undefined>(values).map(([name, value]) =>
    value ? `update ${copyRef(id, '')}${name} ${value}\n` : `delete ${copyRef(id, '')}${name}\n`,
  );
  await side.git(['-c', 'core.fsync=committed,reference', 'update-ref', '--create-reflog', '--stdin'], lines.join(''));
}

/** Takes a snapshot without the index, which can be large and which no copy gets. */
async function lookAt(side: Side, way: InnerRepo[]): Promise<HostRepository> {
  const seen = await new Side(side.shell, { ...side.location, workTree: undefined }).snapshot();
  if (typeof seen !== 'string') return { ...seen, side, way };
  throw new Failure('no-repository', `There is no repository at ${side.location.gitDir}.`, {
    fix: 'Bring it back, or discard its tasks.',
  });
}
