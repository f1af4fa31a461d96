import { isDeepStrictEqual } from 'node:util';
import type { Queue } from '../runs/queue.ts';
import type { NewRun } from '../runs/run.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { draftTrigger, reviseTrigger } from './draft.ts';
import { planSlots } from './plan.ts';
import { triggerPromptOf } from './prompt.ts';
import { isoIn } from './times.ts';
import {
  type NewTrigger,
  slotKey,
  type Trigger,
  type TriggerChanges,
  type TriggerDefinition,
  triggerSourceOf,
} from './trigger.ts';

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
    this.add([trigger]);
    return trigger;
  }

  /** Stores new triggers that `draftTrigger` has checked: all of them, or none. */
  add(drafts: Trigger[]): void {
    const { store } = this.queue;
    store.transaction(() => {
      const total = store.one<{ count: number }>('SELECT count(*) AS count FROM triggers').count + drafts.length;
      if (total > MOST_TRIGGERS) {
        const problem = `Nothing was added: there would be ${total} triggers, and the most is ${MOST_TRIGGERS}.`;
        throw new Failure('too-many-triggers', problem, { fix: 'Remove some first, or add fewer.' });
      }
      for (const trigger of drafts) {
        store.run("INSERT INTO triggers VALUES (?, '', NULL, 0, 0, NULL, '')", trigger.id);
        this.save(trigger);
      }
    });
  }

  get(id: string): Trigger | undefined {
    const row = this.queue.store.get<Row>('SELECT * FROM triggers WHERE id = ?', id);
    return row && triggerOf(row);
  }

  /** The one trigger that a user means by its id, its title or the start of its id. */
  find(name: string): Trigger {
    const folded = (text: string): string => text.normalize().trim().toLowerCase();
    const wanted = folded(name);
    const isMeant = ({ id, title }: Trigger): boolean =>
      folded(title) === wanted || (folded(id).startsWith(wanted) && wanted.length >= Math.min(4, id.length));
    const [first, ...others] = [this.get(name) ?? this.list()].flat().filter(isMeant);
    if (!first) throw noSuchTrigger(name);
    if (others.length === 0) return first;
    const choices = [first, ...others].map(({ id, title, launch }) => `\n  ${id}  ${title} (${launch.name})`);
    throw usageFailure(`"${name}" could mean:${choices.join('')}`, 'Give the id.');
  }

  /** One workspace's triggers, or all. Oldest first. */
  list(workspaceKey?: string): Trigger[] {
    const sql = 'SELECT * FROM triggers WHERE workspaceKey = coalesce(?, workspaceKey) ORDER BY rowid';
    return this.queue.store.all<Row>(sql, workspaceKey).map(triggerOf);
  }

  /** Changes a trigger. Its waiting run takes on the changes, or is cancelled if they disable the trigger. */
  update(id: string, changes: TriggerChanges, now = Date.now()): Trigger {
    return this.queue.store.transaction(() => {
      const before = this.get(id);
      if (!before) throw noSuchTrigger(id);
      const trigger = this.save(reviseTrigger(before, changes, now));
      if (trigger.nextDueAt !== before.nextDueAt) {
        for (const { at, skip } of planSlots(before, now).slots)
          this.skipSlot(before, at, skip ?? 'Its trigger was changed before a scheduler came to this slot.');
      }
      if (before.enabled && !trigger.enabled)
        this.queue.cancelLane(triggerSourceOf(trigger), 'Its trigger was disabled.', 'trigger');
      const { prompt, launch, timeoutMs } = this.runOf(trigger, now, '');
      const sql = `UPDATE runs INDEXED BY unfinishedRuns SET prompt = ?, launch = ?, timeoutMs = ?, notBefore = 0,
        postponements = 0 WHERE lane = ? AND endedAt IS NULL AND state = 'queued' AND cause = 'trigger'`;
      this.queue.store.run(sql, prompt, JSON.stringify(launch), timeoutMs, triggerSourceOf(trigger));
      return trigger;
    });
  }

  /** Like `update`, for changes that were built on `before`. They are refused if they would undo someone else's. */
  updateFrom(before: Trigger, changes: TriggerChanges): Trigger {
    return this.queue.store.transaction(() => {
      const current = this.get(before.id) ?? before;
      const parts = ['launch', 'schedule', 'tags'] as const;
      if (parts.some((part) => changes[part] && !isDeepStrictEqual(before[part], current[part])))
        throw new Failure('trigger-changed', 'Someone else changed this trigger meanwhile.', { fix: 'Try again.' });
      return this.update(before.id, changes);
    });
  }

  /** Slots that pass while a trigger is disabled are not due. */
  enable(id: string, enabled: boolean, now = Date.now()): Trigger {
    return this.update(id, { enabled }, now);
  }

  /** A run that has started goes on to its end. The history stays. */
  remove(id: string): void {
    this.queue.store.transaction(() => {
      if (this.queue.store.run('DELETE FROM triggers WHERE id = ?', id).changes === 0) throw noSuchTrigger(id);
      this.queue.cancelLane(triggerSourceOf({ id }), 'Its trigger was removed.', 'trigger');
      this.queue.forgetConversation(triggerSourceOf({ id }));
    });
  }

  /** Writes a trigger that was read in this transaction. A removed trigger stays removed. */
  save(trigger: Trigger): Trigger {
    const { id, nextDueAt, plannedAt, owesRun, lastFiredAt, ...definition } = trigger;
    const sql = `UPDATE triggers SET workspaceKey = ?, nextDueAt = ?, plannedAt = ?, owesRun = ?, lastFiredAt = ?,
      definition = ? WHERE id = ?`;
    const json = JSON.stringify(definition);
    this.queue.store.run(sql, definition.launch.key, nextDueAt, plannedAt, Number(owesRun), lastFiredAt, json, id);
    return trigger;
  }

  /** What the queue needs to run a trigger. `label` tells this run from the trigger's others in listings. */
  runOf(trigger: Trigger, now: number, label: string): NewRun {
    const { title, timeoutMs, retries } = trigger;
    const { tasks } = trigger.launch;
    const launch = { ...trigger.launch, ...(tasks && { tasks: { ...tasks, timeoutMs } }) };
    const lane = triggerSourceOf(trigger);
    const startsAfresh = trigger.conversation === 'new';
    const prompt = triggerPromptOf(trigger, now, startsAfresh ? '' : this.queue.conversationOf({ lane }));
    const origin = { cause: 'trigger', source: lane, title: `${title}, ${label}` } as const;
    return { ...origin, prompt, launch, timeoutMs, retries, lane, startsAfresh };
  }

  slotRun(trigger: Trigger, slot: number, now: number): NewRun {
    return { ...this.runOf(trigger, now, isoIn(slot, trigger.schedule.timezone)), uniqueKey: slotKey(trigger, slot) };
  }

  skipSlot(trigger: Trigger, slot: number, reason: string): void {
    this.queue.skip({ ...this.slotRun(trigger, slot, slot), prompt: '' }, reason);
  }
}

function noSuchTrigger(name: string): Failure {
  return new Failure('no-trigger', `There is no trigger "${name}".`, {
    fix: 'Run `codex-devpod trigger list` for those that exist.',
  });
}

function triggerOf({ id, nextDueAt, plannedAt, owesRun, lastFiredAt, definition }: Row): Trigger {
  return {
    ...(JSON.parse(definition) as TriggerDefinition),
    id,
    plannedAt,
    owesRun: owesRun === 1,
    nextDueAt: nextDueAt ?? undefined,
    lastFiredAt: lastFiredAt ?? undefined,
  };
}
