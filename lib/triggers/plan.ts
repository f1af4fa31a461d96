import { type Schedule, slotAfter } from './schedule.ts';
import { isoUtc } from './times.ts';
import type { Trigger } from './trigger.ts';

/** A slot that is seen later than this was missed. */
export const GRACE_MS = 2 * 60_000;
/** At most this many missed slots in a row get a record. The last record covers the later ones too. */
export const MOST_RECORDED = 100;

interface TriggerState extends Pick<Trigger, 'schedule' | 'catchUp' | 'nextDueAt' | 'plannedAt'> {
  /** The id of a run of this trigger that has not started yet. */
  waitingRun?: number;
}

interface Plan {
  /** The due slots, in order. `skip` says why a slot does not run. */
  slots: { at: number; skip?: string }[];
  nextDueAt: number | undefined;
}

/** Decides which slots to run or skip at `now`. The work is bounded, however long the gap. */
export function planSlots(state: TriggerState, now: number): Plan {
  const { schedule, nextDueAt: first, plannedAt } = state;
  // When the clock has been set back, slots come round again. Their keys keep them from running twice.
  if (now < plannedAt) return { slots: [], nextDueAt: slotAfter(schedule, now) };
  if (first === undefined || first > now) return { slots: [], nextDueAt: first };

  const due: number[] = [];
  let next: number | undefined = first;
  while (next !== undefined && next <= now && due.length <= MOST_RECORDED) {
    due.push(next);
    next = slotAfter(schedule, next);
  }
  const isCut = next !== undefined && next <= now;
  const lastListed = due.pop() ?? first;
  const latest = isCut ? latestSlot(schedule, lastListed, now) : lastListed;
  const missed = due.map((at, index) => ({
    at,
    skip:
      isCut && index === MOST_RECORDED - 1
        ? `No scheduler was awake for this slot, nor for any other before ${isoUtc(latest)}.`
        : 'No scheduler was awake for this slot, and a later one is due.',
  }));
  return {
    slots: [...missed, { at: latest, skip: reasonToSkip(state, now - latest) }],
    nextDueAt: isCut ? slotAfter(schedule, latest) : next,
  };
}

function reasonToSkip({ catchUp, waitingRun }: TriggerState, lateMs: number): string | undefined {
  if (waitingRun !== undefined) return `Run ${waitingRun} of this trigger is still waiting.`;
  if (catchUp === 'skip' && lateMs > GRACE_MS) return 'No scheduler was awake for this slot, and it does not catch up.';
  return undefined;
}

/** Finds the last slot up to `now` by bisection. There must be one that is later than `known`. */
function latestSlot(schedule: Schedule, known: number, now: number): number {
  let [latest, bound] = [known, now];
  while (latest < bound) {
    const middle = Math.floor((latest + bound) / 2);
    const slot = slotAfter(schedule, middle) ?? Infinity;
    if (slot <= now) latest = slot;
    else bound = middle;
  }
  return latest;
}
