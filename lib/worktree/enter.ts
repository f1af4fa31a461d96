import { existsSync, lchownSync, statSync } from 'node:fs';
import { warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { ancestors, hostPath, isWithin, realPath } from '../system/paths.ts';
import { run } from '../system/processes.ts';
import { quote } from '../system/quote.ts';
import { type Closed, unfinishedIn } from './closed/record.ts';
import { copyUncommitted, DEVCONTAINER_NAMES } from './copies.ts';
import { areAlike } from './names.ts';
import {
  findWorktree,
  listWorktrees,
  OUR_LOCK,
  type Repository,
  requireConnected,
  requireWorktree,
  type Worktree,
} from './repository.ts';
import path from 'node:path';

export interface WorktreeRequest {
  name: string;
  /** False for a command that only inspects: nothing is then made or copied. */
  mayMake: boolean;
  /** The modes whose `.env` files are copied. */
  envModes: string[];
  /** A `devcontainer.json`, as the user named it. */
  config: string | undefined;
  /** False if the worktree itself is the workspace, with no container. */
  needsContainer: boolean;
}

/** Makes or finds a worktree. Gives its counterparts of the user's current folder and configuration file. */
export async function enterWorktree(
  repository: Repository,
  { name, mayMake, envModes, config, needsContainer }: WorktreeRequest,
): Promise<{ workspace: string; config: string | undefined }> {
  const { top, main, subfolder } = repository;
  // A container that only waits for its engine must not slow the start of other worktrees.
  const isInTheWay = (closed: Closed): boolean => closed.stage !== 'closed' || areAlike(closed.name, name);
  if (mayMake && unfinishedIn(repository).some(isInTheWay))
    await (await import('./closed/settle.ts')).settleUnfinished(repository);
  const worktree = mayMake ? await findOrMake(repository, name) : requireWorktree(repository, name);
  const { folder } = worktree;
  if (worktree.isMissing) {
    throw new Failure('broken-worktree', `The folder of the worktree ${worktree.name} is gone: ${folder}`, {
      fix: `Bring it back, or run \`codex-devpod worktree close --keep-branch --yes ${quote(worktree.name)}\` and open it again.`,
    });
  }
  requireConnected(worktree);
  const places = ancestors(path.join(folder, subfolder)).filter((place) => isWithin(folder, place));
  const subfolders = places.map((place) => path.relative(folder, place));
  if (mayMake) {
    const copied = copyUncommitted({ from: main, to: folder, subfolders, envModes });
    await handToOwner(repository, worktree, copied);
  }
  const workspace = places.find((place) => existsSync(place) && realPath(place) === place) ?? folder;
  if (config === undefined) {
    if (needsContainer) refuseOuterProject(workspace, folder);
    return { workspace, config };
  }
  const file = realPath(hostPath(config));
  return { workspace, config: isWithin(top, file) ? path.join(folder, path.relative(top, file)) : config };
}

async function findOrMake(repository: Repository, name: string): Promise<Worktree> {
  const found = findWorktree(listWorktrees(repository), name);
  const isHalfMade = found?.lock === OUR_LOCK && !found.origin && !existsSync(path.join(found.admin, 'index'));
  if (found && (found.isMissing || !isHalfMade)) return found;
  return (await import('./create.ts')).createWorktree(repository, name);
}

/** Refuses a devcontainer above the repository: in its container, Codex would work outside the worktree. */
function refuseOuterProject(workspace: string, folder: string): void {
  const owner = ancestors(workspace).find((place) => DEVCONTAINER_NAMES.some((name) => existsSync(`${place}/${name}`)));
  if (owner === undefined || isWithin(folder, owner)) return;
  throw new Failure('no-devcontainer', `The nearest devcontainer is that of ${owner}, outside the repository.`, {
    fix: 'Add one to the repository, so that each worktree gets a container of its own.',
  });
}

/** When root works in another user's repository, gives that user the new files, so that the container can write. */
async function handToOwner({ main, common }: Repository, worktree: Worktree, copied: string[]): Promise<void> {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = statSync(main);
  if (uid === 0) return;
  const { folder, admin, origin } = worktree;
  const branchFiles = ['refs', 'logs/refs'].map((base) => path.join(common, base, 'heads', origin?.name ?? ''));
  const made = origin && statSync(folder).uid === 0 ? [folder, admin, ...branchFiles] : [];
  const trees = [...made, ...copied.map((name) => path.join(folder, name))].filter(isPlainPath);
  if (trees.length === 0) return;
  const parents = trees.flatMap((tree) => ancestors(path.dirname(tree)));
  for (const parent of parents)
    if (isWithin(common, parent) || isWithin(realPath(`${main}-worktrees`), parent)) lchownSync(parent, uid, gid);
  const { status, stderr } = await run('chown', ['-hR', `${uid}:${gid}`, ...trees], { timeoutMs: 10 * 60_000 });
  if (status !== 0) warn(`The container's user may be unable to write in ${folder}: ${stderr.split('\n')[0]}`);
}

/** Whether the file exists and its path has no symbolic link, which a container may have made. */
function isPlainPath(file: string): boolean {
  return existsSync(file) && realPath(file) === file;
}
