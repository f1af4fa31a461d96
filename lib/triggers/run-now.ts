import type { RunOrigin } from '../runs/ownership.ts';
import type { Queue } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { note } from '../system/dialog.ts';
import { type Trigger, triggerSourceOf } from './trigger.ts';
import { Triggers } from './triggers.ts';

/** Queues one run of a trigger for a user who waits for it, and gives its id. The schedule stays as it is. */
export function submitNow(worker: Worker, trigger: Trigger, cleanup: Cleanup): number {
  const run = new Triggers(worker.queue).runOf(trigger, Date.now(), 'by hand');
  const id = Number(worker.submit({ ...run, retries: 0, isFinal: true }));
  cleanup.add(() => worker.stop(id, { state: 'cancelled', error: 'It was stopped by hand.' }));
  const sql = 'SELECT id FROM runs WHERE lane = ? AND endedAt IS NULL AND place < ?';
  const earlier = worker.queue.store.get<Pick<Run, 'id'>>(sql, triggerSourceOf(trigger), id);
  if (earlier) note(`Run ${earlier.id} of this trigger comes first.`);
  // A run that cannot start fails at once, since the user can try again.
  worker.on('postponed', ({ error }) => worker.stop(id, { state: 'failed', error }));
  return id;
}

/** Whether run `id` waits behind `other`, which is next in its lane. Its worker must then adopt `other`. */
export function waitsBehind(queue: Queue, id: number, other: RunOrigin): boolean {
  const run = queue.get(id);
  return run?.state === 'queued' && run.source === other.source;
}
