import { Temporal } from 'temporal-polyfill';
import type { Fields } from '../../../lib/system/fields.ts';
import { ifPossible } from '../../../lib/system/if-possible.ts';

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d$/;

/**
 * Open-Meteo writes every time of a reply at the offset that its zone has today. This gives each time as the clocks
 * there show it, with its own offset.
 */
export function withLocalTimes({ utc_offset_seconds: seconds = 0, ...reply }: Fields): Fields {
  const local = (written: string): string => {
    const instant = Temporal.Instant.from(`${written}Z`).subtract({ seconds: Number(seconds) });
    // Open-Meteo may know a zone that is newer than Node's list.
    const zoned = ifPossible(() => instant.toZonedDateTimeISO(String(reply.timezone)));
    return (
      zoned?.toString({ smallestUnit: 'minute', timeZoneName: 'never' }) ?? instant.toString({ smallestUnit: 'minute' })
    );
  };
  const text = JSON.stringify({ ...reply, timezone_abbreviation: undefined });
  return JSON.parse(text, (_name, value: unknown) =>
    typeof value === 'string' && TIME.test(value) ? local(value) : value,
  ) as Fields;
}
