import { note } from '../../system/dialog.ts';
import { quote } from '../../system/quote.ts';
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
  await getConsent(`Closing ${name}`, [...(force ? [] : doubts), ...liveConcerns(folder)], options.yes);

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
  if (containers.every(({ container }) => ['exited', 'created', 'stopped'].includes(container.state))) {
    note(`Found no running container of ${name}.`);
    return;
  }
  await getConsent(`Stopping ${name}`, liveConcerns(folder), options.yes);
  await stopContainers(containers);
  note(`Stopped ${name}. Its files are kept in ${folder}.`);
}
