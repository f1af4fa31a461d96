import { existsSync } from 'node:fs';
import { generationOf, topNamedBy } from '../../git/linked-worktree.ts';
import { ownGitFolder } from '../../git/own-git.ts';
import type { Failure } from '../../system/errors.ts';
import { statsOf } from '../../system/files.ts';
import { containersByFolder } from '../containers.ts';
import type { RepositoryFolders, Worktree } from '../repository.ts';
import { removeIfEmpty } from '../tree.ts';
import { deleteBranch, describeBranches } from './branches.ts';
import { removeContainers } from './engines.ts';
import { holdObjects } from './objects.ts';
import { heldAt, holdPart, removeEmptyParents, successorOf } from './parts.ts';
import { type Closed, closedIn, deleteRecord, newRecord, save } from './record.ts';

// Callers of these functions hold the repository's lock.

/** Moves the worktree's folder away, which commits to the close. If that fails, nothing has changed. */
export async function beginClose(
  repository: RepositoryFolders,
  worktree: Worktree,
  keepsBranch: boolean,
): Promise<Closed> {
  const { name, folder, admin, origin, isMissing } = worktree;
  const closed = newRecord(repository, name, folder);
  const branches = await describeBranches(repository, worktree, keepsBranch);
  // An earlier close of this folder must not take this worktree's git directory for its own.
  for (const earlier of awaitingOwnGit(repository, folder)) save(earlier, { awaitsOwnGit: false });
  save(closed, { admin, origin, branches, hasFiles: !isMissing, generation: generationOf(admin) });
  try {
    if (!isMissing) holdPart(closed, 'files', folder);
  } catch (error) {
    deleteRecord(closed);
    throw error;
  }
  return closed;
}

/** False if the close was cut short before it changed anything. */
export function hasBegun(closed: Closed): boolean {
  if (closed.stage !== 'closing') return true;
  return heldAt(closed, 'files') !== undefined || !existsSync(closed.folder);
}

/** Does the remaining steps of a close, each of which is safe to repeat. Gives the engines' failures. */
export async function finishClose(closed: Closed): Promise<Failure[]> {
  const { admin, folder, branches } = closed;
  if (closed.stage === 'closing') {
    // The objects are held first, while the admin folder and the branch still protect them from `git gc`.
    holdObjects(closed);
    if (admin && topNamedBy(admin) === folder && !successorOf(closed)) holdPart(closed, 'admin', admin);
    for (const branch of branches) branch.goes &&= await deleteBranch(closed, branch);
    save(closed, { stage: 'closed' });
  }
  const problems = await removeContainers(closed);
  if (problems.length === 0) {
    const isInUse = successorOf(closed) !== undefined && (await containersByFolder())(folder).length > 0;
    if (!isInUse) holdOwnGit(closed);
    save(closed, { awaitsEngine: false, awaitsOwnGit: false });
    // An engine that restarts a container makes the folder again for its mount.
    removeIfEmpty(folder);
  }
  removeEmptyParents(closed);
  return problems;
}

export function holdOwnGit(closed: Closed): void {
  if (!closed.awaitsOwnGit) return;
  holdPart(closed, 'own-git', ownGitFolder(closed.folder));
  save(closed, { awaitsOwnGit: false });
}

/** Before a worktree is put in `folder`, removes the containers and holds the git directory of an earlier one. */
export async function holdLeftovers(repository: RepositoryFolders, name: string, folder: string): Promise<void> {
  // These closes wait for an engine that is down. Renaming the directory takes nothing from a running container.
  for (const closed of awaitingOwnGit(repository, folder)) holdOwnGit(closed);
  if (!statsOf(ownGitFolder(folder)) && (await containersByFolder())(folder).length === 0) return;
  const leftovers = newRecord(repository, name, folder);
  save(leftovers, { stage: 'closed' });
  await finishClose(leftovers);
  holdOwnGit(leftovers);
}

function awaitingOwnGit(repository: RepositoryFolders, folder: string): Closed[] {
  return closedIn(repository).filter((one) => one.folder === folder && one.awaitsOwnGit && one.stage !== 'restoring');
}
