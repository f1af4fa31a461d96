import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { diskFault } from '../../system/files.ts';
import { exclusively, type RepositoryFolders } from '../repository.ts';
import { finishClose, hasBegun } from './close.ts';
import { type Closed, closedIn, forget, isRestorable, KEPT_DAYS, type Target, unfinishedIn } from './record.ts';
import { restore } from './restore.ts';

/** Continues the closes and restores that were interrupted or found an engine down. Gives their records. */
export async function settle(repository: RepositoryFolders): Promise<Closed[]> {
  if (unfinishedIn(repository).length === 0) return [];
  return exclusively(repository, async () => {
    // Listed again, since another process may have held the lock until now.
    const unfinished = unfinishedIn(repository).reverse();
    for (const closed of unfinished) {
      await goOn(closed).catch((thrown: unknown) => {
        const error = diskFault(thrown);
        if (!(error instanceof Failure)) throw error;
        const action = closed.stage === 'restoring' ? 'restoring' : 'closing';
        warn(`Could not finish ${action} ${closed.name}. ${adviceOf(error)}`);
      });
    }
    return unfinished;
  });
}

/** Restores the latest closed worktree with this name or id, or finishes a restore of it that was interrupted. */
export async function restoreByName(repository: RepositoryFolders, wanted: string): Promise<Target> {
  const settled = await settle(repository);
  const isWanted = ({ id, name }: Closed): boolean => id === wanted || name.normalize() === wanted.normalize();
  const resumed = settled.find((closed) => closed.stage === 'restoring' && isWanted(closed));
  return exclusively(repository, async () => {
    const restorable = restorableIn(repository);
    // `settleUnfinished` has just finished this very restore.
    if (resumed?.target && !restorable.some(({ id }) => id === resumed.id)) return resumed.target;
    const closed = restorable.find(({ id }) => id === resumed?.id) ?? restorable.find(isWanted);
    if (closed) return restore(closed);
    const names = [...new Set(restorable.map(({ name }) => name))].join(', ');
    throw new Failure('no-such-worktree', `${repository.main} has no closed worktree ${wanted}.`, {
      fix: names ? `Name one of: ${names}.` : `A closed worktree is kept for ${KEPT_DAYS} days, and none is kept now.`,
    });
  });
}

export function restorableIn(repository: RepositoryFolders): Closed[] {
  return closedIn(repository, (problem) => warn(adviceOf(problem))).filter(isRestorable);
}

/** Explains why a close has not removed the containers. */
export function waitingNotice({ name }: Closed, problems: Failure[]): string {
  const causes = problems.map(({ message }) => message).join('\n');
  return `${causes}\nIf ${name} has containers there, a later worktree command or \`codex-devpod clean\` removes them.`;
}

async function goOn(closed: Closed): Promise<void> {
  const { name, stage } = closed;
  if (stage === 'restoring') return void (await restore(closed));
  if (!hasBegun(closed)) {
    // The close is dropped, since the user may have worked there meanwhile.
    forget(closed);
    return note(`Closing ${name} was interrupted before it removed anything, so that worktree is still open.`);
  }
  const problems = await finishClose(closed);
  if (problems.length === 0) note(`Finished closing ${name}.`);
  else if (stage === 'closing') warn(`Went on with closing ${name}. ${waitingNotice(closed, problems)}`);
}
