import type { Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { messageOf } from '../system/errors.ts';
import { plan } from './plan.ts';
import { announceScheduler, BEAT_EVERY_MS } from './presence.ts';
import { startTicking } from './tick.ts';
import { slotKey, type Trigger } from './trigger.ts';
import { Triggers } from './triggers.ts';

type Submitter = Pick<Worker, 'queue' | 'submit' | 'emit'>;

export interface SchedulerOptions {
  /** Fire only this workspace's triggers. */
  workspaceKey?: string;
}

/** Hands due triggers to a worker until `cleanup` runs. Any number of processes may do so at once. */
export function startScheduler(worker: Submitter, cleanup: Cleanup, options: SchedulerOptions = {}): void {
  const presence = announceScheduler(worker.queue.store, options.workspaceKey ?? null);
  cleanup.add(() => presence.leave());
  let beatAt = Date.now();
  const stop = startTicking(() => {
    try {
      fireDue(worker, options);
      if (Math.abs(Date.now() - beatAt) < BEAT_EVERY_MS) return;
      beatAt = Date.now();
      presence.beat();
    } catch (error) {
      worker.emit('trouble', messageOf(error));
    }
  });
  cleanup.add(stop);
}

/** One tick. A trigger's records and its advance are one transaction, and its trouble stops no other. */
export function fireDue(worker: Submitter, { workspaceKey }: SchedulerOptions, clock = (): number => Date.now()): void {
  const { store } = worker.queue;
  const triggers = new Triggers(worker.queue);
  const sql = `SELECT id FROM triggers WHERE (nextDueAt <= $now OR plannedAt > $now OR owesRun)
    AND workspaceKey = coalesce($key, workspaceKey) ORDER BY nextDueAt, rowid`;
  for (const { id } of store.all<{ id: string }>(sql, { now: clock(), key: workspaceKey ?? null })) {
    try {
      store.transaction(() => {
        // Read again, like the clock: another process may have had the lock first.
        const trigger = triggers.get(id);
        if (trigger) fire(worker, triggers, trigger, clock());
      });
    } catch (error) {
      worker.emit('trouble', `trigger ${id}: ${messageOf(error)}`);
    }
  }
}

function fire(worker: Submitter, triggers: Triggers, trigger: Trigger, now: number): void {
  const { queue } = worker;
  // The clock was set back: what was skipped as missed is still to come.
  if (now < trigger.plannedAt) {
    const sql = "DELETE FROM runs WHERE uniqueKey > ? AND uniqueKey <= ? AND +state = 'skipped'";
    queue.store.run(sql, slotKey(trigger, now), slotKey(trigger, trigger.plannedAt));
  }
  const { slots, nextDueAt } = plan({ ...trigger, waitingRun: triggers.waitingRuns(trigger)[0] }, now);
  let { lastFiredAt } = trigger;
  for (const { at, skip } of slots) {
    if (skip !== undefined) triggers.skipSlot(trigger, at, skip);
    else if (worker.submit(triggers.slotRun(trigger, at, now)) !== undefined) lastFiredAt = now;
  }
  if (trigger.owesRun && triggers.waitingRuns(trigger).length === 0) {
    worker.submit(triggers.runOf(trigger, now, 'on reload'));
    lastFiredAt = now;
  }
  const next = trigger.enabled ? nextDueAt : undefined;
  triggers.save({ ...trigger, nextDueAt: next, plannedAt: now, owesRun: false, lastFiredAt });
}
