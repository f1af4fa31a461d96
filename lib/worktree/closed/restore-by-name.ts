import { warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { exclusively, type RepositoryFolders } from '../repository.ts';
import { type Closed, closedIn, isRestorable, KEPT_DAYS, type RestoreTarget } from './record.ts';
import { restoreWorktree } from './restore.ts';
import { settleUnfinished } from './settle.ts';

/** Restores the latest closed worktree with this name or id, or finishes a restore of it that was interrupted. */
export async function restoreByName(repository: RepositoryFolders, wanted: string): Promise<RestoreTarget> {
  const settled = await settleUnfinished(repository);
  const isWanted = ({ id, name }: Closed): boolean => id === wanted || name.normalize() === wanted.normalize();
  const resumed = settled.find((closed) => closed.stage === 'restoring' && isWanted(closed));
  return exclusively(repository, async () => {
    const restorable = restorableIn(repository);
    // `settleUnfinished` has just finished this very restore.
    if (resumed?.target && !restorable.some(({ id }) => id === resumed.id)) return resumed.target;
    const closed = restorable.find(({ id }) => id === resumed?.id) ?? restorable.find(isWanted);
    if (closed) return restoreWorktree(closed);
    const names = [...new Set(restorable.map(({ name }) => name))].join(', ');
    throw new Failure('no-such-worktree', `${repository.main} has no closed worktree ${wanted}.`, {
      fix: names ? `Name one of: ${names}.` : `A closed worktree is kept for ${KEPT_DAYS} days, and none is kept now.`,
    });
  });
}

export function restorableIn(repository: RepositoryFolders): Closed[] {
  return closedIn(repository, (problem) => warn(adviceOf(problem))).filter(isRestorable);
}
