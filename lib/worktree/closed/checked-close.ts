import { warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { concernsText, remedies } from '../concerns.ts';
import { containersByFolder, stopContainers } from '../containers.ts';
import { findLosses, type Losses } from '../losses.ts';
import { findObstacles } from '../obstacles.ts';
import { exclusively, type Repository, requireWorktree } from '../repository.ts';
import { beginClose, finishClose } from './close.ts';
import { type Closed, KEPT_DAYS } from './record.ts';
import { waitingNotice } from './settle.ts';

const OR_FORCE = `Or add --force. What that discards can be restored for ${KEPT_DAYS} days.`;

export interface CloseRequest {
  repository: Repository;
  folder: string;
  keepsBranch: boolean;
  force: boolean;
}

/** What closing the worktree would lose. Throws if a loss or an obstacle forbids closing. */
export async function checkClose({ repository, folder, keepsBranch, force }: CloseRequest): Promise<Losses> {
  const worktree = requireWorktree(repository, folder);
  const obstacles = findObstacles(repository, worktree);
  const losses = await findLosses(repository, worktree, keepsBranch).catch((error: unknown): Losses => {
    if (!(error instanceof Failure)) throw error;
    return { refusals: [{ what: 'What could not be checked', items: [error.message], remedy: error.fix }], doubts: [] };
  });
  const refusals = [...obstacles, ...(force ? [] : losses.refusals)];
  if (refusals.length === 0) return losses;
  throw new Failure('unsaved-work', `The worktree ${worktree.name} was not closed.${concernsText(refusals)}`, {
    fix: obstacles.length > 0 ? remedies(refusals) : `${remedies(refusals)}\n${OR_FORCE}`,
  });
}

/** Stops the worktree's containers and closes it. The user has agreed to the doubts that `checkClose` gave. */
export function closeWorktree(request: CloseRequest): Promise<Closed> {
  const { repository, folder, keepsBranch, force } = request;
  return exclusively(repository, async () => {
    await stopContainers((await containersByFolder())(folder));
    // Checked again, since the container could write until it stopped.
    const losses = await checkClose(request);
    const closed = await beginClose(repository, requireWorktree(repository, folder), keepsBranch);
    const { name } = closed;
    const discarded = force ? [...losses.refusals, ...losses.doubts] : [];
    if (discarded.length > 0) warn(`Discarded by --force:${concernsText(discarded)}`);
    const problems = await finishClose(closed).catch((error: unknown) => {
      warn(`${name} is only partly closed. The next worktree command goes on, and \`worktree restore\` undoes it.`);
      throw error;
    });
    if (problems.length > 0) warn(waitingNotice(closed, problems));
    return closed;
  });
}
