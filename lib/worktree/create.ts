import { existsSync } from 'node:fs';
import path from 'node:path';
import { git, tryGit } from '../git/run.ts';
import { note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { holdLeftovers } from './closed/close.ts';
import { areAlike, checkedName } from './names.ts';
import {
  exclusively,
  findWorktree,
  folderFor,
  listWorktrees,
  noteGeneration,
  noteOrigin,
  OUR_LOCK,
  type Repository,
  requireConnected,
  requireWorktree,
  type Worktree,
} from './repository.ts';

const CHECKOUT = { timeoutMs: 30 * 60_000 };

/** Makes the branch and the worktree, or finishes one that an earlier run left half made. A new branch starts at `commit`, if that is given. */
export function createWorktree(repository: Repository, typed: string, commit?: string): Promise<Worktree> {
  const name = checkedName(typed);
  return exclusively(repository, async () => {
    const existing = findWorktree(listWorktrees(repository), name);
    if (existing?.origin) return existing;
    const madeBranch = !existing && (await addWorktree(repository, name, commit));
    const worktree = existing ?? requireWorktree(repository, folderFor(repository, name));
    requireConnected(worktree);
    if (!existsSync(path.join(worktree.admin, 'index'))) await checkOut(worktree.folder);
    const origin = { name, madeBranch };
    noteGeneration(worktree.admin);
    noteOrigin(worktree.admin, origin);
    return { ...worktree, origin };
  });
}

/** Gives whether the branch is new. The checkout comes later, as the new folder may have its own configuration. */
async function addWorktree(repository: Repository, name: string, commit: string | undefined): Promise<boolean> {
  const { main } = repository;
  const folder = folderFor(repository, name);
  refuseTakenFolder(repository, name, folder);
  const listing = await git(main, ['for-each-ref', '--format=%(HEAD)%(refname)', 'refs/heads', 'refs/remotes']);
  if (listing.split('\n').includes(`*refs/heads/${name}`)) {
    throw taken(`The branch ${name} is checked out in ${main} itself.`, 'Switch that to another branch');
  }
  const refs = listing.split('\n').map((line) => line.slice(1));
  const isNew = !refs.includes(`refs/heads/${name}`);
  const twin = isNew && refs.find((ref) => areAlike(ref, `refs/heads/${name}`));
  if (twin) throw taken(`Some disks cannot tell ${name} from the branch ${shortName(twin)}.`, 'Use that spelling');
  const start = isNew ? (commit ?? (await startingPoint(main, name, refs, /^\*/m.test(listing)))) : undefined;
  await holdLeftovers(repository, name, folder);
  // By default, a branch that starts at a remote's branch tracks it.
  const tracking = start === 'HEAD' ? ['--no-track'] : [];
  const what = start ? [...tracking, '-b', name, '--', folder, start] : ['--', folder, name];
  await git(main, ['worktree', 'add', '--no-checkout', '--lock', '--reason', OUR_LOCK, ...what]);
  note(`Made the worktree ${folder}, on ${start ? `a new branch from ${shortName(start)}` : `the branch ${name}`}.`);
  return isNew;
}

function refuseTakenFolder(repository: Repository, name: string, folder: string): void {
  const rival = listWorktrees(repository).find((other) => areAlike(other.folder, folder));
  if (rival) throw taken(`${name} would share its folder with the worktree ${rival.name}.`, `Open ${rival.name}`);
  if (listFolder(folder).length > 0) throw taken(`${folder} exists, and is not a worktree.`, 'Move it away');
}

/** Where a new branch starts: at a remote's branch of that name, else at the main checkout's HEAD. */
async function startingPoint(main: string, name: string, refs: string[], isOnBranch: boolean): Promise<string> {
  const remote = refs.filter((ref) => /^refs\/remotes\/[^/]+\/(.*)/s.exec(ref)?.[1] === name);
  const chosen = remote.find((ref) => ref.startsWith('refs/remotes/origin/')) ?? remote[0];
  if (chosen) return chosen;
  if (isOnBranch || (await tryGit(main, ['rev-parse', '--quiet', '--verify', 'HEAD'])).status === 0) return 'HEAD';
  throw new Failure('no-commit', `${main} has no commit for a worktree to start from.`, {
    fix: 'Commit something first.',
  });
}

async function checkOut(folder: string): Promise<void> {
  if (listFolder(folder).length === 1) return void (await git(folder, ['reset', '--quiet', '--hard'], CHECKOUT));
  // What an interrupted checkout left may have been edited since, so only the missing files are written.
  await git(folder, ['reset', '--quiet'], CHECKOUT);
  await tryGit(folder, ['checkout-index', '--all', '--quiet'], CHECKOUT);
}

function shortName(ref: string): string {
  return ref.replace(/^refs\/\w+\//, '');
}

function taken(problem: string, remedy: string): Failure {
  return new Failure('worktree-taken', problem, { fix: `${remedy}, or choose another name.` });
}
