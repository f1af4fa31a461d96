import { Temporal } from 'temporal-polyfill';
import { ifPossible } from '../../../lib/system/if-possible.ts';
import type { FilePart } from '../files/content.ts';

/** The workspace's offset, such as +0100, at a time on its clock, such as 2030-06-03T12:00:00. */
export type OffsetAt = (clockTime: string) => string;

/** Follows the clock changes of the workspace's zone. If the zone is unknown, every time gets today's offset. */
export function offsetsOf({ zoneOffset, zoneSetting }: Pick<FilePart, 'zoneOffset' | 'zoneSetting'>): OffsetAt {
  const zone = zoneSetting.replace(/^.*zoneinfo[^/]*\/|^:/, '');
  const offsetOf = (time: () => Temporal.ZonedDateTime): string | undefined =>
    ifPossible(() => time().offset.replace(':', ''));
  // An image without zone data ignores TZ, and a mount can replace the file behind /etc/localtime.
  if (offsetOf(() => Temporal.Now.zonedDateTimeISO(zone)) !== zoneOffset) return () => zoneOffset;
  // Clocks change on the hour, and a look-up for each line would be slow.
  const byHour = new Map<string, string>();
  return (clockTime) => {
    const hour = clockTime.slice(0, 13);
    const offset =
      byHour.get(hour) ?? offsetOf(() => Temporal.PlainDateTime.from(hour).toZonedDateTime(zone)) ?? zoneOffset;
    byHour.set(hour, offset);
    return offset;
  };
}
