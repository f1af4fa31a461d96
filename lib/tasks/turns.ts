import { cancelRun } from '../runs/by-hand.ts';
import type { Queue } from '../runs/queue.ts';
import { refuseClosed, Tasks } from './tasks.ts';
import { type Task, taskSourceOf } from './task.ts';

/** How often a turn goes on after its container, its link or the service has gone. */
const MOST_INTERRUPTIONS = 5;

/** Queues a turn behind the task's others. */
export function queueTurn(
  queue: Queue,
  task: Pick<Task, 'id' | 'name' | 'launch' | 'timeoutMs'>,
  prompt: string,
): void {
  const { launch, timeoutMs, name } = task;
  const source = taskSourceOf(task);
  const title = `${name}: ${launch.request.copy.source.title}`;
  queue.add({ cause: 'task', source, lane: source, title, prompt, launch, timeoutMs, retries: MOST_INTERRUPTIONS });
}

/** Queues a message of the user's. With no `text`, the last turn is tried again. */
export function queueReply(queue: Queue, id: string, text: string | undefined): void {
  const tasks = new Tasks(queue.store);
  queue.store.transaction(() => {
    const task = tasks.get(id);
    refuseClosed(task);
    const last = queue.get(task.run.id);
    // A prompt whose turn never began has not reached the agent.
    const unheard = last?.endedAt !== undefined && last.startedAt === undefined ? last.prompt : undefined;
    if (last?.state === 'queued')
      queue.store.run('UPDATE runs SET notBefore = 0, postponements = 0 WHERE id = ?', last.id);
    if (last?.endedAt === undefined && text === undefined) return;
    tasks.note(id, { failedChecks: undefined });
    queueTurn(queue, task, [unheard, text].filter(Boolean).join('\n\n') || 'Go on with the task.');
  });
}

/** Ends the task's turn, and drops those that wait. Its work is saved. */
export async function stopTurns(queue: Queue, id: string): Promise<void> {
  const tasks = new Tasks(queue.store);
  for (let { run } = tasks.get(id); run.endedAt === undefined; { run } = tasks.get(id)) {
    queue.store.transaction(() => queue.cancelLane(taskSourceOf({ id }), 'It was stopped by hand.'));
    await cancelRun(queue, run.id);
  }
}
