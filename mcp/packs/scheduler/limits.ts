import { type Schedule, slotAfter } from '../../../lib/triggers/schedule.ts';
import { isoUtc } from '../../../lib/triggers/times.ts';
import type { Trigger } from '../../../lib/triggers/trigger.ts';
import { quotaFailure } from '../../frame/tool-store.ts';

export const MOST_TRIGGERS = 20;
export const LEAST_MINUTES = 5;
export const MOST_CHANGES_AN_HOUR = 100;

const LEAST_MS = LEAST_MINUTES * 60_000;
/** Tolerance for a time that was worked out a moment ago, or rounded to a second. */
const SLACK_MS = 10_000;
const DAY_MS = 24 * 3_600_000;

export interface TriggerChange {
  before: Trigger | undefined;
  after: Trigger;
  /** The workspace's other triggers. */
  others: Trigger[];
  /** The workspace's latest run that an agent asked for at short notice. */
  latestEarlyRunAt: number | null;
  now: number;
}

/** Throws if an agent may not make this change. Gives the time of the run that it causes at short notice, if any. */
export function checkChange(change: TriggerChange): number | undefined {
  const { before, after, others, now } = change;
  if (!before && others.filter(({ creator }) => creator === 'agent').length >= MOST_TRIGGERS)
    throw quotaFailure(
      `Agents have ${MOST_TRIGGERS} triggers in this workspace, which is the most.`,
      'Delete or update one.',
    );
  if (after.enabled && isTooFrequent(after.schedule, now))
    throw quotaFailure(
      `An agent's trigger may run every ${LEAST_MINUTES} minutes at most.`,
      'Choose a slower schedule.',
    );
  const nextDueAt = after.nextDueAt === before?.nextDueAt ? undefined : after.nextDueAt;
  if (nextDueAt !== undefined && after.schedule.mode === 'once') checkApart(nextDueAt, others);
  return checkEarly([after.owesRun && !before?.owesRun ? now : undefined, nextDueAt], change);
}

function isTooFrequent(schedule: Schedule, now: number): boolean {
  if (schedule.mode === 'interval') return schedule.interval_minutes < LEAST_MINUTES;
  if (schedule.mode !== 'cron') return false;
  // The schedule is checked as if it ran every day, so that two days show even a gap that is months away.
  const everyDay = { ...schedule, timezone: 'UTC', expression: schedule.expression.replace(/( \S+){3}$/, ' * * *') };
  for (let slot = slotAfter(everyDay, now) ?? Infinity; slot < now + 2 * DAY_MS;) {
    const next = slotAfter(everyDay, slot) ?? Infinity;
    if (next - slot < LEAST_MS) return true;
    slot = next;
  }
  return false;
}

/** Keeps `once` triggers apart, since a series of them amounts to a schedule. */
function checkApart(at: number, others: Trigger[]): void {
  const near = others.find(
    ({ creator, schedule, nextDueAt = -Infinity }) =>
      creator === 'agent' && schedule.mode === 'once' && Math.abs(nextDueAt - at) < LEAST_MS,
  );
  if (near)
    throw quotaFailure(
      `Trigger ${near.id} runs within ${LEAST_MINUTES} minutes of that time.`,
      'Choose another time, or add this task to that trigger.',
    );
}

/** Limits runs at short notice for the whole workspace, so that replacing a trigger does not reset the count. */
function checkEarly(runs: (number | undefined)[], { after, latestEarlyRunAt, now }: TriggerChange): number | undefined {
  const early = runs.filter((at): at is number => at !== undefined && at < now + LEAST_MS - SLACK_MS);
  const [first] = early;
  const allowedFrom = Math.max(latestEarlyRunAt ?? 0, after.lastFiredAt ?? 0) + LEAST_MS;
  if (first === undefined || (early.length === 1 && first >= allowedFrom)) return first;
  throw quotaFailure(
    `Agents may ask for one run at short notice every ${LEAST_MINUTES} minutes, and fire_on_reload counts as one.`,
    `Have it first run at ${isoUtc(now + LEAST_MS)} or later.`,
  );
}
