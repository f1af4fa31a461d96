import { holderOf } from '../../conversations/claims.ts';
import { Queue } from '../../runs/queue.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { KEPT_DAYS } from '../../tasks/task.ts';
import { stopTurns } from '../../tasks/turns.ts';
import type { Invocation } from '../command.ts';
import { startService } from '../service/summon.ts';
import { allNamed, nameIn, openTasks } from './lookup.ts';

export async function discard(invocation: Invocation): Promise<void> {
  const tasks = openTasks(invocation.cleanup);
  const named = allNamed(tasks, invocation);
  const open = named.filter(({ closedAs }) => !closedAs);
  if (open.length === 0) return named.forEach(({ name, closedAs }) => note(`${name} has been ${closedAs} already.`));
  const inTui = open.find(({ run, conversationId = '' }) => run.endedAt !== undefined && holderOf(conversationId));
  if (inTui) throw new Failure('busy', `${inTui.name} is open in the TUI.`, { fix: 'Close that first.' });

  await Promise.all(open.map(({ id }) => stopTurns(new Queue(tasks.store), id)));
  for (const { id, name } of open) {
    tasks.setClosed(id, 'discarded');
    note(`Discarded ${name}. For ${KEPT_DAYS} days, \`codex-devpod task restore ${name}\` brings it back.`);
    if (tasks.progressOf(id).isUnsaved) warn('The work of its last turn was never saved, and cannot be restored.');
  }
  await haveTidied();
}

export function restore(invocation: Invocation): void {
  const tasks = openTasks(invocation.cleanup);
  const typed = nameIn(invocation);
  tasks.store.transaction(() => {
    const named = tasks.requireNamed(typed);
    const closed = named.filter(({ closedAs }) => closedAs);
    const [{ name }] = named as [(typeof named)[number]];
    if (closed.length === 0) {
      const [earlier] = tasks.where('name = ? AND closedAt IS NOT NULL', name).slice(-1);
      const fix = earlier
        ? `To restore the earlier one, finish this one, and then restore ${earlier.id}.`
        : 'See `codex-devpod task list`.';
      throw new Failure('not-restored', `The task ${name} is open.`, { fix });
    }
    for (const task of closed) {
      if (tasks.where('name = ? AND closedAt IS NULL', task.name).length > 0)
        throw new Failure('duplicate', `Another task is named ${task.name} now.`, { fix: 'Finish that one first.' });
      tasks.setClosed(task.id, undefined);
      note(`Restored ${task.name}.`);
    }
  });
}

/** The service removes the machine of a task that is closed. */
export function haveTidied(): Promise<void> {
  return startService().catch((error: unknown) =>
    warn(`Its container stays until the service runs. ${adviceOf(error)}`),
  );
}
