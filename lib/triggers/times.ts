import { Temporal } from 'temporal-polyfill';
import { caller } from '../system/caller.ts';
import { type Failure, usageFailure } from '../system/errors.ts';
import { ifPossible } from '../system/if-possible.ts';

const HAS_OFFSET = /[T\s]\d[\d:.,]*(Z|[+-]\d[\d:]*)(\[.*\])?$/i;
const HAS_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/i;

/** A zone's name in its usual spelling. The default is the caller's zone. */
export function zoneOf(name: string | undefined): string {
  const wanted = name?.trim() ?? callersZone() ?? '';
  const fix = 'Give an IANA name as the timezone, such as Europe/Oslo or UTC.';
  // Intl would take IST for India and BST for Bangladesh.
  if (/^(?!UTC|GMT)[a-z]{3}$/i.test(wanted)) throw usageFailure(`"${wanted}" could mean several time zones.`, fix);
  const zone = /^[a-z]/i.test(wanted) && ifPossible(() => zoned(0, wanted).timeZoneId);
  if (zone) return zone;
  const problem = name === undefined ? "This machine's time zone has no name." : `There is no time zone "${name}".`;
  throw usageFailure(problem, fix);
}

/** Intl by itself reads this process's `TZ`, which may not be the caller's. */
function callersZone(): string | undefined {
  const timeZone = /^:?(UTC|\w+\/.+)$/.exec(caller().env.TZ ?? '')?.[1];
  const format = ifPossible(() => Intl.DateTimeFormat(undefined, { timeZone })) ?? Intl.DateTimeFormat();
  return format.resolvedOptions().timeZone;
}

export function hasOffset(text: string): boolean {
  return HAS_OFFSET.test(text.trim());
}

/** An ISO date and time in milliseconds since 1970. A time with no offset is read in `zone`. */
export function instantOf(written: string, zone: string): number {
  const text = written.trim();
  const invalid = (): Failure =>
    usageFailure(`"${written}" is not a date and time.`, 'Write it like 2027-03-01T09:30, with an offset if you wish.');
  if (!HAS_TIME.test(text)) throw invalid();
  let readings: Temporal.ZonedDateTime[];
  try {
    if (hasOffset(text)) return Temporal.Instant.from(text).epochMilliseconds;
    const wall = Temporal.PlainDateTime.from(text);
    readings = (['earlier', 'later'] as const).map((disambiguation) => wall.toZonedDateTime(zone, { disambiguation }));
  } catch {
    throw invalid();
  }
  const [earlier = 0, later = 0] = readings.map((reading) => reading.epochMilliseconds);
  if (earlier === later) return earlier;
  throw usageFailure(
    `The clocks change in ${zone} around ${text}, so that time comes twice or never.`,
    `Write ${isoIn(earlier, zone)} or ${isoIn(later, zone)}.`,
  );
}

export function zoned(at: number, zone: string): Temporal.ZonedDateTime {
  return Temporal.Instant.fromEpochMilliseconds(at).toZonedDateTimeISO(zone);
}

/** A time with its zone's offset, such as 2027-03-01T09:30:00+01:00. */
export function isoIn(at: number, zone: string): string {
  return zoned(at, zone).toString({ timeZoneName: 'never', smallestUnit: at % 1000 ? 'millisecond' : 'second' });
}

export function isoUtc(at: number): string {
  return new Date(at).toISOString();
}
