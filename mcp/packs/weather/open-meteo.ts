import { Temporal } from 'temporal-polyfill';
import { Failure, usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { ifPossible } from '../../../lib/system/if-possible.ts';
import { pageOf } from '../../frame/results.ts';
import { getJson, SERVICES } from './services.ts';

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d$/;
const DAY_MS = 86_400_000;
/** This many days have more hours than a page holds. */
const WINDOW_DAYS = 32;

type Params = Record<string, string | number | boolean | undefined>;

interface Reply extends Fields {
  hourly?: Record<string, unknown[]>;
}

export async function forecast(params: Params, offset: number, signal: AbortSignal): Promise<Fields> {
  const reply = await getJson<Reply>(SERVICES.forecast, '/v1/forecast', params, signal);
  return { params, ...hoursFrom(offset > 0 ? { ...reply, daily: undefined, daily_units: undefined } : reply, offset) };
}

export async function seaState(params: Params, offset: number, signal: AbortSignal): Promise<Fields> {
  const reply = await getJson<Reply>(SERVICES.marine, '/v1/marine', params, signal);
  const series = Object.entries(reply.hourly ?? {}).filter(([name]) => name !== 'time');
  if (series.some(([, values]) => values.some((value) => value !== null)))
    return { params, ...hoursFrom(reply, offset) };
  throw new Failure('no-coverage', 'Open-Meteo has no values of these variables for this point.', {
    fix: 'If it is on land or on inland water, choose one further out at sea.',
  });
}

/** Fetches only the days around the page, so that a page of a decade costs what a page of a month does. */
export async function history(
  params: Params & { start_date: string; end_date: string },
  offset: number,
  signal: AbortSignal,
): Promise<Fields> {
  const [start, end] = [Date.parse(params.start_date), Date.parse(params.end_date)];
  if (start > end) throw usageFailure('start_date is after end_date.', 'Swap them.');
  const first = Math.min(start + Math.floor(offset / 24) * DAY_MS, end);
  const last = Math.min(first + WINDOW_DAYS * DAY_MS, end);
  const query = { ...params, start_date: dateOf(first), end_date: dateOf(last) };
  const reply = await getJson<Reply>(SERVICES.archive, '/v1/archive', query, signal);
  return { params, ...hoursFrom(reply, offset, ((first - start) / DAY_MS) * 24) };
}

/** A page of the hourly columns. `skipped` hours of the series come before this reply. */
function hoursFrom(given: Reply, offset: number, skipped = 0): Fields {
  const reply: Reply = withLocalTimes(given);
  const columns = Object.entries(reply.hourly ?? {});
  const rows = (reply.hourly?.time ?? []).map((_time, hour) => columns.map(([, values]) => values[hour]));
  const { items, next_offset: next } = pageOf(rows, offset - skipped);
  const hourly = Object.fromEntries(columns.map(([name], column) => [name, items.map((row) => row[column])]));
  return { data: { ...reply, hourly }, next_offset: next && next + skipped };
}

function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/**
 * Open-Meteo writes every time of a reply at the offset that its zone has today. This gives each time as the clocks
 * there show it, with its own offset.
 */
function withLocalTimes({ utc_offset_seconds: seconds = 0, ...reply }: Fields): Fields {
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
