import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { diskFault } from '../../system/files.ts';
import { exclusively, type RepositoryFolders } from '../repository.ts';
import { finishClose, hasBegun } from './close.ts';
import { type Closed, deleteRecord, unfinishedIn } from './record.ts';
import { restoreWorktree } from './restore.ts';

/** Continues the closes and restores that were interrupted or found an engine down. Gives their records. */
export async function settleUnfinished(repository: RepositoryFolders): Promise<Closed[]> {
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

/** Explains why a close has not removed the containers. */
export function waitingNotice({ name }: Closed, problems: Failure[]): string {
  const causes = problems.map(({ message }) => message).join('\n');
  return `${causes}\nIf ${name} has containers there, a later worktree command or \`codex-devpod clean\` removes them.`;
}

async function goOn(closed: Closed): Promise<void> {
  const { name, stage } = closed;
  if (stage === 'restoring') return void (await restoreWorktree(closed));
  if (!hasBegun(closed)) {
    // The close is dropped, since the user may have worked there meanwhile.
    deleteRecord(closed);
    return note(`Closing ${name} was interrupted before it removed anything, so that worktree is still open.`);
  }
  const problems = await finishClose(closed);
  if (problems.length === 0) note(`Finished closing ${name}.`);
  else if (stage === 'closing') warn(`Went on with closing ${name}. ${waitingNotice(closed, problems)}`);
}
