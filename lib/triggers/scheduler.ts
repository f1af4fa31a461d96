import type { Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { messageOf } from '../system/errors.ts';
import { planSlots } from './plan.ts';
import { announceScheduler, BEAT_EVERY_MS, hasOwnScheduler, ON_DEMAND } from './presence.ts';
import { startTicking } from './tick.ts';
import { slotKey, type Trigger, triggerSourceOf } from './trigger.ts';
import { Triggers } from './triggers.ts';

type Submitter = Pick<Worker, 'queue' | 'submit' | 'emit'>;

interface SchedulerOptions {
  /** Fire only this workspace's triggers; or, with `ON_DEMAND`, those of the workspaces that have no scheduler. */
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

/** One tick. Each trigger is fired and advanced in one transaction, so that its failure stops no other trigger. */
export function fireDue(worker: Submitter, { workspaceKey }: SchedulerOptions, clock = (): number => Date.now()): void {
  const { store } = worker.queue;
  const triggers = new Triggers(worker.queue);
  const sql = `SELECT id, workspaceKey AS key FROM triggers WHERE (nextDueAt <= $now OR plannedAt > $now OR owesRun)
    AND workspaceKey = coalesce($key, workspaceKey) ORDER BY nextDueAt, rowid`;
  const isOnDemand = workspaceKey === ON_DEMAND;
  const wanted = { now: clock(), key: isOnDemand ? undefined : workspaceKey };
  for (const { id, key } of store.all<{ id: string; key: string }>(sql, wanted)) {
    if (isOnDemand && hasOwnScheduler(store, key)) continue;
    try {
      store.transaction(() => {
        // The trigger and the clock are read again, since another process may have had the lock first.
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
  const waitingRun = (): number | undefined => queue.waiting(triggerSourceOf(trigger), 'trigger')[0];
  // The clock was set back, so the slots that were skipped as missed are still to come.
  if (now < trigger.plannedAt) {
    const sql = "DELETE FROM runs WHERE uniqueKey > ? AND uniqueKey <= ? AND +state = 'skipped'";
    queue.store.run(sql, slotKey(trigger, now), slotKey(trigger, trigger.plannedAt));
  }
  const { slots, nextDueAt } = planSlots({ ...trigger, waitingRun: waitingRun() }, now);
  let { lastFiredAt } = trigger;
  for (const { at, skip } of slots) {
    if (skip !== undefined) triggers.skipSlot(trigger, at, skip);
    else if (worker.submit(triggers.slotRun(trigger, at, now)) !== undefined) lastFiredAt = now;
  }
  if (trigger.owesRun && waitingRun() === undefined) {
    worker.submit(triggers.runOf(trigger, now, 'on reload'));
    lastFiredAt = now;
  }
  const next = trigger.enabled ? nextDueAt : undefined;
  triggers.save({ ...trigger, nextDueAt: next, plannedAt: now, owesRun: false, lastFiredAt });
}
