import { Temporal } from 'temporal-polyfill';
import { type Failure, usageFailure } from '../../../lib/system/errors.ts';
import { instantOf, isoIn } from '../../../lib/triggers/times.ts';

/** Null clears a field in a patch, which turns an all-day event into a timed one, or back. */
export interface EventTime {
  date?: string | null;
  dateTime?: string | null;
  timeZone?: string | null;
}

export interface Span {
  start: EventTime;
  end: EventTime;
}

export function timeText({ date, dateTime }: EventTime = {}): string {
  return date ?? dateTime ?? '';
}

export function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text);
}

/** In milliseconds since 1970. A date means the start of that day in `zone`. */
export function calendarMoment(text: string, zone: string): number {
  return isDate(text) ? dateOf(text).toZonedDateTime(zone).epochMilliseconds : instantOf(text, zone);
}

export function spanOf(start: string, end: string, zone: string): Span {
  if (isDate(start) !== isDate(end)) throw mixedFailure();
  const [from, to] = [calendarMoment(start, zone), calendarMoment(end, zone)];
  if (to < from) throw usageFailure(`The end, ${end}, is before the start, ${start}.`, 'Correct one of them.');
  const timed = (at: number): EventTime => ({ dateTime: isoIn(at, zone), timeZone: zone, date: null });
  if (!isDate(start)) return { start: timed(from), end: timed(to) };
  const allDay = (date: string): EventTime => ({ date, dateTime: null, timeZone: null });
  return { start: allDay(start), end: allDay(end === start ? dateOf(end).add({ days: 1 }).toString() : end) };
}

/** The end that keeps an event's length when it moves to `start`. */
export function endAfterMove(event: Span, start: string, zone: string): string {
  const [from, to] = [timeText(event.start), timeText(event.end)];
  if (isDate(start) !== isDate(from)) throw mixedFailure();
  if (isDate(start)) return dateOf(start).add(dateOf(from).until(to)).toString();
  return isoIn(calendarMoment(start, zone) + calendarMoment(to, zone) - calendarMoment(from, zone), zone);
}

function dateOf(text: string): Temporal.PlainDate {
  try {
    return Temporal.PlainDate.from(text);
  } catch {
    throw usageFailure(`There is no date ${text}.`, 'Write it as year-month-day.');
  }
}

function mixedFailure(): Failure {
  return usageFailure('An event has two dates, or two times.', 'Give `start_time` and `end_time` in the same form.');
}
