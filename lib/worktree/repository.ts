import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { findLinkedWorktree, GENERATION, mainFolderOf, topNamedBy } from '../git/linked-worktree.ts';
import { gitDirOf, peekText, topOf, workTreesOf } from '../git/paths.ts';
import { realFolder } from '../runtimes/devcontainer/project.ts';
import { withLock } from '../store/lock.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { listFolder, writeAtomically } from '../system/files.ts';
import { parseObject } from '../system/fields.ts';
import { hostPath, realPath, statePath } from '../system/paths.ts';
import { folderName } from './names.ts';
import path from 'node:path';

// Worktrees are read from git's files, so that reopening one and shell completion start no process.

/** Keeps `git worktree prune` off our worktrees in containers that others made. */
export const OUR_LOCK = 'codex-devpod: remove it with `codex-devpod worktree close`';
const RECORD = 'codex-devpod-v1.json';

/** Enough to find a repository's worktrees. */
export interface RepositoryFolders {
  /** The main checkout. */
  main: string;
  /** The git folder that every worktree shares. */
  common: string;
}

export interface Repository extends RepositoryFolders {
  /** The top of the checkout that the user named, and the path from there to the folder that they named. */
  top: string;
  subfolder: string;
}

/** What we record in the admin folder once a worktree is ready. */
export interface WorktreeOrigin {
  name: string;
  madeBranch: boolean;
}

export interface Worktree {
  /** The name that the worktree was opened with. For a hand-made one, its branch or folder. */
  name: string;
  folder: string;
  admin: string;
  /** The branch that is checked out now. */
  branch: string | undefined;
  /** The reason given for a lock, which may be empty. Undefined if the worktree is not locked. */
  lock: string | undefined;
  origin: WorktreeOrigin | undefined;
  isMissing: boolean;
}

export function findRepository(start: string): Repository {
  const folder = realFolder(start);
  const top = topOf(folder);
  if (top === undefined) {
    throw new Failure('no-repository', `${folder} is not in a git repository, so it can have no worktrees.`, {
      fix: 'Run this in a repository, or name one with --workspace.',
    });
  }
  const here = { top, subfolder: path.relative(top, folder) };
  const linked = findLinkedWorktree(top);
  if (linked) {
    const { common } = linked;
    // A submodule's git folder is not in its checkout.
    const [checkout] = path.basename(common) === '.git' ? [] : workTreesOf(common);
    return { ...here, common, main: checkout ?? mainFolderOf(common) };
  }
  const common = gitDirOf(top);
  if (!existsSync(path.join(common, 'objects'))) throw disconnected(top);
  return { ...here, common, main: top };
}

export function folderFor({ main }: RepositoryFolders, name: string): string {
  return path.join(realPath(`${main}-worktrees`), folderName(name));
}

/** Every linked worktree, hand-made ones too. */
export function listWorktrees(repository: RepositoryFolders): Worktree[] {
  return listFolder(path.join(repository.common, 'worktrees')).flatMap((admin) => {
    const folder = topNamedBy(admin);
    if (folder === undefined) return [];
    const read = (file: string): string | undefined => peekText(admin, file)?.replace(/\n$/, '');
    // With reftable, HEAD says `.invalid`.
    const branch = /^ref: refs\/heads\/([^.].*)/s.exec(read('HEAD') ?? '')?.[1];
    const { name: noted, madeBranch } = parseObject(read(RECORD)) ?? {};
    // A container can write the record, so its name must match the folder.
    const isOurs = typeof noted === 'string' && folderFor(repository, noted) === folder;
    const origin = isOurs ? { name: noted, madeBranch: madeBranch === true } : undefined;
    const name = origin?.name ?? branch ?? path.basename(folder);
    return { name, folder, admin, branch, origin, lock: read('locked'), isMissing: !existsSync(folder) };
  });
}

export function findWorktree(worktrees: Worktree[], name: string): Worktree | undefined {
  const wanted = name.normalize();
  return worktrees.find((one) => one.name.normalize() === wanted) ?? worktrees.find((one) => one.branch === wanted);
}

/** Finds a worktree by name, branch or path. */
export function requireWorktree(repository: Repository, name: string): Worktree {
  const worktrees = listWorktrees(repository);
  const found = findWorktree(worktrees, name) ?? worktrees.find((one) => one.folder === realPath(hostPath(name)));
  if (found) return found;
  const names = worktrees.map((one) => one.name).join(', ');
  throw new Failure('no-such-worktree', `${repository.main} has no worktree ${name}.`, {
    fix: names ? `Name one of: ${names}.` : 'Make one with `codex-devpod worktree open NAME`.',
  });
}

/** Git must not be run in a folder whose `.git` leads somewhere else. */
export function requireConnected({ folder, admin }: Worktree): void {
  if (findLinkedWorktree(folder)?.admin !== realPath(admin)) throw disconnected(folder);
}

export function noteOrigin(admin: string, origin: WorktreeOrigin): void {
  writeAtomically(path.join(admin, RECORD), JSON.stringify(origin));
}

/** Distinguishes a worktree from earlier ones in the same folder, so that it gets Compose volumes of its own. */
export function noteGeneration(admin: string): void {
  writeAtomically(path.join(admin, GENERATION), randomUUID());
}

/** Takes the lock that lets one process at a time make or remove a repository's worktrees. */
export function exclusively<Result>({ common }: RepositoryFolders, work: () => Promise<Result>): Promise<Result> {
  const lock = statePath('locks', `worktrees-${hexDigest(common, 16)}`);
  return withLock(lock, work, { activity: 'making or closing a worktree' });
}

function disconnected(folder: string): Failure {
  return new Failure('broken-worktree', `${folder}/.git does not lead to the repository that lists this worktree.`, {
    fix: 'If either was moved, run `git worktree repair` with its path, in the main checkout.',
  });
}
