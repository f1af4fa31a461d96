import type { Temporal } from 'temporal-polyfill';
import { usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { instantOf, isoIn, zoned } from '../../../lib/triggers/times.ts';
import { zoneNamed } from './zones.ts';

export const TIME_FORMATS = ['iso', 'unix', 'rfc2822', 'human'] as const;

/** As seconds this is the year 5138, and as milliseconds 1973. So a larger number must be milliseconds. */
const MOST_SECONDS = 1e11;
const LONGEST_SUMMER_MS = 290 * 86_400_000;
/** Each locale knows only the zone abbreviations of its own part of the world. */
const LOCALES = ['en-US', 'en-GB', 'en-AU', 'en-IN', 'en-CA', 'en-IE', 'en-ZA', 'en-SG', 'en-HK', 'ja-JP'];

/** Parses a time into milliseconds since 1970. Text without an offset is read in `zone`. */
export function momentOf(value: string | number, zone: string): number {
  const text = String(value).trim();
  if (typeof value === 'string' && /^(19|20)\d\d(\d{4})?$/.test(text)) {
    throw usageFailure(`"${text}" could be a date or seconds since 1970.`, 'Write a date like 2027-03-01.');
  }
  if (typeof value === 'number' || /^-?\d+(\.\d+)?$/.test(text)) {
    if (Math.abs(Number(text)) < MOST_SECONDS) return Math.round(Number(text) * 1000);
    throw usageFailure(`${text} is too large for seconds since 1970.`, 'If it is milliseconds, divide it by 1000.');
  }
  if (/^\d\d?:\d\d(:\d\d)?$/.test(text)) {
    return instantOf(`${zoned(Date.now(), zone).toPlainDate().toString()}T${text.replace(/^\d:/, '0$&')}`, zone);
  }
  // Where the clocks skip midnight, a day starts later.
  if (/^\d{4}-\d\d-\d\d$/.test(text))
    return zoned(instantOf(`${text}T12:00`, zone), zone).startOfDay().epochMilliseconds;
  const bracketed = /\[!?([^\]=]+)\]/.exec(text)?.[1];
  return instantOf(text.replace(/ (?=(Z|[+-]\d[\d:]*)$)/i, ''), bracketed ? zoneNamed(bracketed) : zone);
}

export function describeMoment(at: number, zone: string, format: (typeof TIME_FORMATS)[number]): Fields {
  const time = zoned(at, zone);
  // An old offset may have seconds, which isoIn rounds away.
  const iso = isoIn(at, zone).replace(/[+-][\d:]+$/, time.offset);
  const [unix, abbr] = [Math.floor(at / 1000), abbreviation(time)];
  // A date whose UTC fields show what the zone's clocks do.
  const wall = new Date(at + time.offsetNanoseconds / 1e6);
  const inWords = (options: Intl.DateTimeFormatOptions): string =>
    wall.toLocaleString('en-US', { ...options, timeZone: 'UTC' });
  const formats = {
    iso,
    unix: String(unix),
    rfc2822: wall.toUTCString().replace('GMT', time.offset.slice(0, 6).replace(':', '')),
    human: `${inWords({ dateStyle: 'full' })} at ${time.toPlainTime().toString({ smallestUnit: 'second' })} ${abbr}`,
  };
  return {
    datetime_iso: iso,
    unix,
    timezone: zone,
    utc_offset: `UTC${time.offset}`,
    abbr,
    day_of_week: inWords({ weekday: 'long' }),
    day_of_year: time.dayOfYear,
    is_dst: isSummerTime(time),
    formatted: formats[format],
  };
}

function abbreviation({ timeZoneId: timeZone, epochMilliseconds, offset }: Temporal.ZonedDateTime): string {
  for (const locale of /^[+-]/.test(timeZone) ? [] : LOCALES) {
    const parts = new Intl.DateTimeFormat(locale, { timeZone, timeZoneName: 'short' }).formatToParts(epochMilliseconds);
    const name = parts.find(({ type }) => type === 'timeZoneName')?.value ?? '';
    if (/^[A-Z]+$/.test(name)) return name;
  }
  return `UTC${offset}`;
}

/** True if the clocks were put forward and go back within the season. A permanent shift is not summer time. */
function isSummerTime(time: Temporal.ZonedDateTime): boolean {
  const end = time.getTimeZoneTransition('next');
  if (!end || end.offsetNanoseconds >= time.offsetNanoseconds) return false;
  const start = end.getTimeZoneTransition('previous');
  if (!start || start.subtract({ seconds: 1 }).offsetNanoseconds >= time.offsetNanoseconds) return false;
  return end.epochMilliseconds - start.epochMilliseconds < LONGEST_SUMMER_MS;
}
