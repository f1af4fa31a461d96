import { isStopped } from '../../engines/engine.ts';
import { exchangeGit } from '../../runtimes/last-exchange.ts';
import { allSessions, endSessions } from '../../service/workspaces/sessions.ts';
import { note } from '../../system/dialog.ts';
import { quote } from '../../system/quote.ts';
import { isWorkspaceIn } from '../../worktree/activity.ts';
import { checkClose, closeWorktree } from '../../worktree/closed/checked-close.ts';
import { freeExpired } from '../../worktree/closed/free.ts';
import { type Closed, closedIn, KEPT_DAYS } from '../../worktree/closed/record.ts';
import { settleUnfinished } from '../../worktree/closed/settle.ts';
import { getConsent, liveConcerns } from '../../worktree/concerns.ts';
import { containersByFolder, stopContainers } from '../../worktree/containers.ts';
import { findWorktree, listWorktrees, requireWorktree } from '../../worktree/repository.ts';
import type { Invocation } from '../command.ts';
import { nameIn, repositoryOf } from './select.ts';

export async function close(invocation: Invocation): Promise<number> {
  const { options } = invocation;
  const { force = false, 'keep-branch': keepsBranch = false } = options;
  const wanted = nameIn(invocation, 'close');
  const repository = repositoryOf(options);
  const earlier = (await settleUnfinished(repository)).findLast(({ name }) => name === wanted.normalize());
  if (earlier && closedIn(repository).some(({ id }) => id === earlier.id)) {
    // `settleUnfinished` has already warned why the earlier close could not finish.
    if (earlier.stage !== 'closed') return 1;
    if (!findWorktree(listWorktrees(repository), wanted)) return report(earlier);
  }
  const { name, folder } = requireWorktree(repository, wanted);
  const request = { repository, folder, keepsBranch, force };
  const { doubts } = await checkClose(request);
  await getConsent(`Closing ${name}`, [...(force ? [] : doubts), ...(await liveConcerns(folder))], options.yes);
  await endSessionsIn(folder, `The worktree ${name} was closed.`);

  // We may have been started in the folder that is about to be moved away.
  process.chdir(repository.main);
  report(await closeWorktree(request));
  await freeExpired();
  return 0;
}

function report({ name, branches, awaitsEngine }: Closed): number {
  const tip = branches.find(({ goes }) => goes)?.tip;
  const branch = tip ? `Deleted its branch, which was at ${tip.slice(0, 12)}.` : 'No branch was deleted.';
  note(`Closed ${name}${awaitsEngine ? ', except for any containers that could not be reached' : ''}. ${branch}`);
  note(`For ${KEPT_DAYS} days, \`codex-devpod worktree restore ${quote(name)}\` brings it back.`);
  return 0;
}

export async function kill(invocation: Invocation): Promise<void> {
  const { options } = invocation;
  const wanted = nameIn(invocation, 'kill');
  const repository = repositoryOf(options);
  await settleUnfinished(repository);
  const { name, folder } = requireWorktree(repository, wanted);
  const containers = (await containersByFolder())(folder);
  await getConsent(`Stopping ${name}`, await liveConcerns(folder), options.yes);
  await endSessionsIn(folder, `The worktree ${name} was stopped.`);
  if (containers.every(({ container }) => isStopped(container))) return note(`Found no running container of ${name}.`);
  await exchangeGit(folder, containers);
  await stopContainers(containers);
  note(`Stopped ${name}. Its files are kept in ${folder}.`);
}

/** Ends the sessions in the worktree and in its containers, but not those of a workspace that only mounts its folder. */
async function endSessionsIn(folder: string, reason: string): Promise<void> {
  const sessions = await allSessions();
  const ids = sessions.length > 0 ? (await containersByFolder())(folder).map(({ container }) => container.id) : [];
  const own = sessions.filter(
    ({ workspace, container = '' }) => ids.includes(container) || isWorkspaceIn(folder, workspace),
  );
  await endSessions(own, reason);
}
