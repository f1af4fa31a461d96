import type { Queue } from '../runs/queue.ts';
import type { NewRun } from '../runs/run.ts';
import { Failure } from '../system/errors.ts';
import { draftTrigger, reviseTrigger } from './draft.ts';
import { plan } from './plan.ts';
import { promptOf } from './prompt.ts';
import { isoIn } from './times.ts';
import { type Definition, type NewTrigger, slotKey, sourceOf, type Trigger, type TriggerChanges } from './trigger.ts';

const MOST_TRIGGERS = 10_000;

interface Row {
  id: string;
  nextDueAt: number | null;
  plannedAt: number;
  owesRun: number;
  lastFiredAt: number | null;
  definition: string;
}

/** The stored triggers. Each change is one transaction, and bad input is a `Failure` that changes nothing. */
export class Triggers {
  readonly queue: Queue;

  constructor(queue: Queue) {
    this.queue = queue;
  }

  create(given: NewTrigger, now = Date.now()): Trigger {
    const trigger = draftTrigger(given, now);
    const { store } = this.queue;
    return store.transaction(() => {
      if ((store.get<{ count: number }>('SELECT count(*) AS count FROM triggers')?.count ?? 0) >= MOST_TRIGGERS)
        throw new Failure('too-many-triggers', `There are ${MOST_TRIGGERS} triggers already.`, { fix: 'Remove some.' });
      store.run("INSERT INTO triggers VALUES (?, '', NULL, 0, 0, NULL, '')", trigger.id);
      return this.save(trigger);
    });
  }

  /** By its whole id. */
  get(id: string): Trigger | undefined {
    const row = this.queue.store.get<Row>('SELECT * FROM triggers WHERE id = ?', id);
    return row && triggerOf(row);
  }

  /** Oldest first: those of one workspace, or all. */
  list(workspaceKey?: string): Trigger[] {
    const sql = 'SELECT * FROM triggers WHERE workspaceKey = coalesce(?, workspaceKey) ORDER BY rowid';
    return this.queue.store.all<Row>(sql, workspaceKey ?? null).map(triggerOf);
  }

  /** A run that waits takes on the changes, or is cancelled if they disable the trigger. */
  update(id: string, changes: TriggerChanges, now = Date.now()): Trigger {
    return this.queue.store.transaction(() => {
      const before = this.get(id);
      if (!before) throw noSuchTrigger(id);
      const trigger = this.save(reviseTrigger(before, changes, now));
      if (trigger.nextDueAt !== before.nextDueAt) {
        for (const { at, skip } of plan(before, now).slots)
          this.skipSlot(before, at, skip ?? 'Its trigger was changed before a scheduler came to this slot.');
      }
      if (before.enabled && !trigger.enabled) this.#cancelRuns(trigger, 'Its trigger was disabled.');
      const { prompt, launch, timeoutMs } = this.runOf(trigger, now, '');
      this.queue.store.run(
        `UPDATE runs INDEXED BY unfinishedRuns SET prompt = ?, launch = ?, timeoutMs = ?, notBefore = 0, postponements = 0
         WHERE lane = ? AND endedAt IS NULL AND state = 'queued' AND cause = 'trigger'`,
        prompt,
        JSON.stringify(launch),
        timeoutMs,
        sourceOf(trigger),
      );
      return trigger;
    });
  }

  /** Slots that pass while it is disabled are not due. */
  enable(id: string, enabled: boolean, now = Date.now()): Trigger {
    return this.update(id, { enabled }, now);
  }

  /** A run that has started goes on to its end. The history stays. */
  remove(id: string): void {
    this.queue.store.transaction(() => {
      if (this.queue.store.run('DELETE FROM triggers WHERE id = ?', id).changes === 0) throw noSuchTrigger(id);
      this.#cancelRuns({ id }, 'Its trigger was removed.');
      this.queue.forgetConversation(sourceOf({ id }));
    });
  }

  /** Writes a trigger that was read in this transaction. It cannot bring a removed one back. */
  save(trigger: Trigger): Trigger {
    const { id, nextDueAt, plannedAt, owesRun, lastFiredAt, ...definition } = trigger;
    this.queue.store.run(
      'UPDATE triggers SET workspaceKey = ?, nextDueAt = ?, plannedAt = ?, owesRun = ?, lastFiredAt = ?, definition = ? WHERE id = ?',
      definition.launch.key,
      nextDueAt ?? null,
      plannedAt,
      Number(owesRun),
      lastFiredAt ?? null,
      JSON.stringify(definition),
      id,
    );
    return trigger;
  }

  /** What the queue needs to run a trigger. `occasion` tells this run from its others in listings. */
  runOf(trigger: Trigger, now: number, occasion: string): NewRun {
    const { title, launch, timeoutMs, retries } = trigger;
    const lane = sourceOf(trigger);
    const startsAfresh = trigger.conversation === 'new';
    const prompt = promptOf(trigger, now, startsAfresh ? '' : this.queue.conversationOf({ lane }));
    const origin = { cause: 'trigger', source: lane, title: `${title}, ${occasion}` } as const;
    return { ...origin, prompt, launch, timeoutMs, retries, lane, startsAfresh };
  }

  slotRun(trigger: Trigger, slot: number, now: number): NewRun {
    return { ...this.runOf(trigger, now, isoIn(slot, trigger.schedule.timezone)), uniqueKey: slotKey(trigger, slot) };
  }

  skipSlot(trigger: Trigger, slot: number, reason: string): void {
    this.queue.skip({ ...this.slotRun(trigger, slot, slot), prompt: '' }, reason);
  }

  /** The ids of its runs that have not started. */
  waitingRuns(trigger: Pick<Trigger, 'id'>): number[] {
    const sql = `SELECT id FROM runs INDEXED BY unfinishedRuns
      WHERE lane = ? AND endedAt IS NULL AND state = 'queued' AND cause = 'trigger'`;
    return this.queue.store.all<{ id: number }>(sql, sourceOf(trigger)).map(({ id }) => id);
  }

  #cancelRuns(trigger: Pick<Trigger, 'id'>, error: string): void {
    this.queue.stopRepeats(sourceOf(trigger));
    for (const id of this.waitingRuns(trigger)) this.queue.finish(id, { state: 'cancelled', error });
  }
}

export function noSuchTrigger(name: string): Failure {
  return new Failure('no-trigger', `There is no trigger "${name}".`, {
    fix: 'Run `codex-devpod trigger list` for those that exist.',
  });
}

function triggerOf({ id, nextDueAt, plannedAt, owesRun, lastFiredAt, definition }: Row): Trigger {
  return {
    ...(JSON.parse(definition) as Definition),
    id,
    plannedAt,
    owesRun: owesRun === 1,
    nextDueAt: nextDueAt ?? undefined,
    lastFiredAt: lastFiredAt ?? undefined,
  };
}
