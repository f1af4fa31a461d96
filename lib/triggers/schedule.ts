import { Cron } from 'croner';
import { Temporal } from 'temporal-polyfill';
import { messageOf, usageFailure } from '../system/errors.ts';
import { instantOf, isoIn, isoUtc, zoned, zoneOf } from './times.ts';

const LONGEST_INTERVAL_MINUTES = 10 * 366 * 24 * 60;

/** A schedule as the trigger file has it. An interval's slots are whole intervals away from its `anchor`. */
export type Schedule = { timezone: string } & (
  | { mode: 'once'; at: string }
  | { mode: 'interval'; interval_minutes: number; anchor: string }
  | { mode: 'daily'; time: string }
  | { mode: 'cron'; expression: string }
);

/** A schedule as someone wrote it. */
export interface WrittenSchedule {
  mode: string;
  /** Default: the user's time zone. */
  timezone?: string;
  at?: string;
  interval_minutes?: number;
  anchor?: string;
  time?: string;
  expression?: string;
}

/** Checks a schedule, and fills in what it leaves open. */
export function scheduleOf(written: WrittenSchedule, now: number): Schedule {
  const timezone = zoneOf(written.timezone);
  const mode = written.mode.trim().toLowerCase();
  const needed = <Key extends keyof WrittenSchedule>(key: Key): NonNullable<WrittenSchedule[Key]> => {
    const value = written[key];
    if (value === undefined) throw usageFailure(`A schedule of mode ${mode} needs "${key}".`, 'Add it.');
    return value;
  };
  switch (mode) {
    case 'once':
      return { mode, at: isoIn(instantOf(needed('at'), timezone), timezone), timezone };
    case 'interval': {
      const minutes = needed('interval_minutes');
      if (!(minutes >= 1 / 60 && minutes <= LONGEST_INTERVAL_MINUTES))
        throw usageFailure(`An interval cannot be ${minutes} minutes.`, 'Give one from a second to ten years.');
      const anchor = written.anchor === undefined ? now - (now % 1000) : instantOf(written.anchor, timezone);
      return { mode, interval_minutes: minutes, anchor: isoUtc(anchor), timezone };
    }
    case 'daily': {
      const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)(:00)?$/.exec(needed('time').trim()) ?? [];
      if (!hour) throw usageFailure(`"${written.time}" is not a time of day.`, 'Write HH:MM, from 00:00 to 23:59.');
      return { mode, time: `${hour.padStart(2, '0')}:${minute}`, timezone };
    }
    case 'cron':
      return { mode, expression: checkedCron(needed('expression'), timezone, now), timezone };
    default:
      throw usageFailure(`There is no schedule mode "${written.mode}".`, 'Use once, interval, daily or cron.');
  }
}

/** The first slot that is later than `after`, if there is one. */
export function slotAfter(schedule: Schedule, after: number): number | undefined {
  switch (schedule.mode) {
    case 'once':
      return Date.parse(schedule.at) > after ? Date.parse(schedule.at) : undefined;
    case 'interval': {
      const [anchor, step] = [Date.parse(schedule.anchor), Math.round(schedule.interval_minutes * 60_000)];
      return anchor + (Math.floor((after - anchor) / step) + 1) * step;
    }
    case 'daily': {
      const time = Temporal.PlainTime.from(schedule.time);
      // The search starts yesterday, since a change of clocks may have moved that day's slot past midnight.
      const yesterday = zoned(after, schedule.timezone).toPlainDate().subtract({ days: 1 });
      for (let day = yesterday; ; day = day.add({ days: 1 })) {
        const slot = day.toPlainDateTime(time).toZonedDateTime(schedule.timezone).epochMilliseconds;
        if (slot > after) return slot;
      }
    }
    case 'cron':
      return cronOf(schedule.expression, schedule.timezone).nextRun(new Date(after))?.getTime();
  }
}

export function slotsAfter(schedule: Schedule, after: number, most: number): number[] {
  const slot = most > 0 ? slotAfter(schedule, after) : undefined;
  return slot === undefined ? [] : [slot, ...slotsAfter(schedule, slot, most - 1)];
}

export function describeSchedule(schedule: Schedule): string {
  switch (schedule.mode) {
    case 'once':
      return `once at ${schedule.at}`;
    case 'interval': {
      const seconds = Math.round(schedule.interval_minutes * 60_000) / 1000;
      const units = Object.entries({ d: 86_400, h: 3600, m: 60 });
      const [unit, size] = units.find(([, length]) => seconds % length === 0) ?? ['s', 1];
      return `every ${seconds / size}${unit}`;
    }
    case 'daily':
      return `daily at ${schedule.time} ${schedule.timezone}`;
    case 'cron':
      return `cron ${schedule.expression} ${schedule.timezone}`;
  }
}

/** A `Cron` with no function to call starts no timer. As in Vixie cron, `30 2,14 * * *` names fixed times. */
function cronOf(expression: string, timezone: string): Cron {
  return new Cron(expression, { timezone, mode: '5-or-6-parts', fixedTimeRule: 'no-wildcard' });
}

function checkedCron(written: string, timezone: string, now: number): string {
  const expression = written.trim().replaceAll(/\s+/g, ' ');
  let problem = 'no date matches it';
  try {
    // croner takes anything with a colon for a date.
    if (expression.includes(':')) problem = 'it has a colon';
    else if (cronOf(expression, timezone).nextRun(new Date(now))) return expression;
  } catch (error) {
    problem = messageOf(error)
      .replace(/^CronPattern: /, '')
      .replace(/\.$/, '');
  }
  throw usageFailure(
    `Cannot use the cron expression "${written}": ${problem}.`,
    'Write minute, hour, day, month and weekday in quotes, such as "30 2 * * MON-FRI".',
  );
}
