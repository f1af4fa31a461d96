import type { Invocation } from '../../settings/table.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { quote } from '../../system/quote.ts';
import { beginClose, finishClose } from '../../worktree/closed/close.ts';
import { freeExpired } from '../../worktree/closed/free.ts';
import { type Closed, closedIn, KEPT_DAYS } from '../../worktree/closed/record.ts';
import { settle, waitingNotice } from '../../worktree/closed/settle.ts';
import { containersByFolder, stopContainers } from '../../worktree/containers.ts';
import { type Finding, findLosses, type Losses } from '../../worktree/losses.ts';
import { findObstacles } from '../../worktree/obstacles.ts';
import {
  exclusively,
  findWorktree,
  listWorktrees,
  type Repository,
  requireWorktree,
  type Worktree,
} from '../../worktree/repository.ts';
import { getConsent, listed, liveFindings, remedies } from './consent.ts';
import { nameIn, repositoryOf } from './select.ts';

const OR_FORCE = `Or add --force. What that discards can be restored for ${KEPT_DAYS} days.`;

export async function run(invocation: Invocation): Promise<number> {
  const { options } = invocation;
  const { force = false, 'keep-branch': keepsBranch = false } = options;
  const wanted = nameIn(invocation, 'close');
  const repository = repositoryOf(options);
  const earlier = (await settle(repository)).findLast(({ name }) => name === wanted.normalize());
  if (earlier && closedIn(repository).some(({ id }) => id === earlier.id)) {
    // `settleUnfinished` has already warned why the earlier close could not finish.
    if (earlier.stage !== 'closed') return 1;
    if (!findWorktree(listWorktrees(repository), wanted)) return report(earlier);
  }
  const { name, folder } = requireWorktree(repository, wanted);
  const check = (): Promise<Losses> => checked(repository, requireWorktree(repository, folder), keepsBranch, force);
  const { doubts } = await check();
  await getConsent(`Closing ${name}`, [...(force ? [] : doubts), ...liveFindings(folder)], options.yes);

  // We may have been started in the folder that is about to be moved away.
  process.chdir(repository.main);
  await exclusively(repository, async () => {
    await stopContainers((await containersByFolder())(folder));
    // Checked again, since the container could write until it stopped.
    const losses = await check();
    const closed = await beginClose(repository, requireWorktree(repository, folder), keepsBranch);
    const discarded = force ? [...losses.refusals, ...losses.doubts] : [];
    if (discarded.length > 0) warn(`Discarded by --force:${listed(discarded)}`);
    const problems = await finishClose(closed).catch((error: unknown) => {
      warn(`${name} is only partly closed. The next worktree command goes on, and \`worktree restore\` undoes it.`);
      throw error;
    });
    if (problems.length > 0) warn(waitingNotice(closed, problems));
    report(closed);
  });
  await freeExpired();
  return 0;
}

/** What closing the worktree would lose. Throws if a loss or an obstacle forbids closing. */
async function checked(
  repository: Repository,
  worktree: Worktree,
  keepsBranch: boolean,
  force: boolean,
): Promise<Losses> {
  const obstacles = findObstacles(repository, worktree);
  const losses = await findLosses(repository, worktree, keepsBranch).catch((error: unknown): Losses => {
    if (!(error instanceof Failure)) throw error;
    return { refusals: [{ what: 'What could not be checked', items: [error.message], remedy: error.fix }], doubts: [] };
  });
  const refusals: Finding[] = [...obstacles, ...(force ? [] : losses.refusals)];
  if (refusals.length === 0) return losses;
  throw new Failure('unsaved-work', `The worktree ${worktree.name} was not closed.${listed(refusals)}`, {
    fix: obstacles.length > 0 ? remedies(refusals) : `${remedies(refusals)}\n${OR_FORCE}`,
  });
}

function report({ name, branches, awaitsEngine }: Closed): number {
  const tip = branches.find(({ goes }) => goes)?.tip;
  const branch = tip ? `Deleted its branch, which was at ${tip.slice(0, 12)}.` : 'No branch was deleted.';
  note(`Closed ${name}${awaitsEngine ? ', except for any containers that could not be reached' : ''}. ${branch}`);
  note(`For ${KEPT_DAYS} days, \`codex-devpod worktree restore ${quote(name)}\` brings it back.`);
  return 0;
}
