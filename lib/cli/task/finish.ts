import { holderOf } from '../../conversations/claims.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { runsOnHostText } from '../../tasks/finish/changes.ts';
import { takeWork } from '../../tasks/finish/merge.ts';
import { openPullRequest, pushWork, requireGh } from '../../tasks/finish/push.ts';
import { checkoutFor } from '../../tasks/finish/repository.ts';
import { answerIn, readLog } from '../../tasks/log.ts';
import { requireCheckout } from '../../tasks/plan.ts';
import { refuseClosed, type Tasks } from '../../tasks/tasks.ts';
import { commitsOf, failedCheck, isAtWork, type TaskStatus } from '../../tasks/task.ts';
import { createWorktree } from '../../worktree/create.ts';
import { findRepository } from '../../worktree/repository.ts';
import type { Invocation } from '../command.ts';
import { print } from '../output.ts';
import { haveTidied } from './discard.ts';
import { changedLines } from './list.ts';
import { nameIn, openTasks } from './lookup.ts';

export const merge = (invocation: Invocation): Promise<void> => take(invocation, 'merge');
export const apply = (invocation: Invocation): Promise<void> => take(invocation, 'apply');

export async function push(invocation: Invocation): Promise<void> {
  const { remote, branch, pr } = invocation.options;
  const tasks = openTasks(invocation.cleanup);
  const task = finishedTask(tasks, invocation);
  const { top } = checkoutFor(task);
  if (pr) requireGh();
  const pushed = await pushWork(task, top, { remote, branch });
  tasks.note(task.id, { pushed });
  note(`Pushed ${task.name} to ${pushed.remote}, as the branch ${pushed.branch}.`);
  await mentionRisks(task);
  if (!pr) return;
  pushed.pullRequest ??= await openPullRequest(task, top, pushed, answerIn((await readLog(task.id)).entries) ?? '');
  tasks.note(task.id, { pushed });
  print(pushed.pullRequest);
}

async function take(invocation: Invocation, way: 'merge' | 'apply'): Promise<void> {
  const tasks = openTasks(invocation.cleanup);
  const task = finishedTask(tasks, invocation);
  const { name, batch } = task;
  const checkout = checkoutFor(task);
  if (invocation.options['in-worktree']) {
    const { branch } = task.launch.request.copy.source;
    const { folder } = await createWorktree(findRepository(checkout.top), branch, commitsOf(task).base);
    await takeWork(task, requireCheckout(folder), way);
    await mentionRisks(task);
    note(`${name} stays open. Remove the worktree with \`codex-devpod worktree close ${branch}\`.`);
    return print(folder);
  }

  const changes = await takeWork(task, checkout, way);
  const what = `${name} (${changedLines(task)})`;
  if (changes.length === 0) note(`${checkout.top} has all of ${name} already.`);
  else note(way === 'merge' ? `Merged ${what} in ${checkout.top}.` : `Staged ${what} in ${checkout.top}.`);
  await mentionRisks(task);
  const isClosed = tasks.store.transaction(() => {
    const now = tasks.get(task.id);
    if (isAtWork(now) || commitsOf(now).work !== commitsOf(task).work) return false;
    tasks.setClosed(task.id, way === 'merge' ? 'merged' : 'applied');
    return true;
  });
  if (!isClosed) return note(`${name} has begun another turn meanwhile, and stays open.`);
  if (batch && tasks.named(batch).some(({ closedAs }) => !closedAs))
    note(`To put the other attempts away, run \`codex-devpod task discard ${batch}\`.`);
  await haveTidied();
}

/** The named task, if all of its work is on this machine. */
function finishedTask(tasks: Tasks, invocation: Invocation): TaskStatus {
  const task = tasks.requireOne(nameIn(invocation));
  const { name, progress, conversationId = '' } = task;
  const { base, work } = commitsOf(task);
  refuseClosed(task);
  if (isAtWork(task))
    throw new Failure('busy', `${name} is still at work.`, {
      fix: `Run \`codex-devpod task wait ${name}\`, or \`task stop ${name}\`.`,
    });
  if (holderOf(conversationId)) throw new Failure('busy', `${name} is open in the TUI.`, { fix: 'Close that first.' });
  if (progress.isUnsaved && !invocation.options['saved-only']) {
    throw new Failure('unsaved-work', `The work of the last turn of ${name} is not on this machine.`, {
      fix: `Have it go on with \`codex-devpod task reply ${name}\`, or add --saved-only.`,
    });
  }
  if (base !== work) return task;
  throw new Failure('no-commit', `${name} has changed nothing.`, {
    fix: `Reply to it, or run \`codex-devpod task discard ${name}\`.`,
  });
}

async function mentionRisks(task: TaskStatus): Promise<void> {
  const caution = await runsOnHostText(task);
  if (caution) warn(caution);
  if (failedCheck(task.progress)) warn(`Its check has failed: ${task.check?.command}`);
}
