import type { z } from 'zod';
import { usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { hasOffset, isoIn, isoUtc, zoneOf } from '../../../lib/triggers/times.ts';
import type { GoogleApi } from '../google/api.ts';
import { clipped, fittingPage } from '../google/paging.ts';
import type { changesInput, creationInput, existingInput, searchInput } from './parameters.ts';
import { calendarMoment, endAfterMove, isDate, type Span, spanOf, timeText } from './times.ts';

const SHOWN_ATTENDEES = 100;
const PAGE_EVENTS = 100;

interface Event extends Span {
  id: string;
  etag: string;
  summary?: string;
  description?: string;
  location?: string;
  attendees?: { email?: string; responseStatus?: string }[];
  organizer?: { email?: string };
  recurrence?: string[];
  recurringEventId?: string;
  htmlLink: string;
  hangoutLink?: string;
  status: string;
  created: string;
  updated: string;
}

type Changes = Omit<z.output<typeof changesInput>, 'event_id'>;

/** One calendar's events, for one call. */
export class Events {
  readonly #api: GoogleApi;
  readonly #calendar: string;
  readonly #signal: AbortSignal;

  constructor(api: GoogleApi, calendar: string, signal: AbortSignal) {
    this.#api = api;
    this.#calendar = calendar;
    this.#signal = signal;
  }

  async list(search: z.output<typeof searchInput>): Promise<Fields> {
    // Google's token holds only for the same bounds, so ours carries the "now" of the first page.
    const [, now = isoUtc(Date.now()), pageToken] = /^([^~]+)~(.+)$/.exec(search.page_token ?? '') ?? [];
    if (search.page_token && !pageToken) throw usageFailure('That is no page token.', 'Pass `next_page_token` whole.');
    const bounds = await this.bounds(search.time_min ?? now, search.time_max, search.time_zone);
    const query = { ...bounds, q: search.query, singleEvents: true, orderBy: 'startTime', pageToken };
    return fittingPage('events', Math.min(search.max_results, PAGE_EVENTS), async (maxResults) => {
      const page = await this.#api.json<{ items?: Event[]; timeZone: string; nextPageToken?: string }>({
        ...this.#target(),
        query: { ...query, maxResults },
      });
      const next = page.nextPageToken && `${now}~${page.nextPageToken}`;
      return {
        items: (page.items ?? []).map(shown),
        time_zone: bounds.timeZone ?? page.timeZone,
        next_page_token: next,
      };
    });
  }

  /** A time range in the form that Google takes, which always has offsets. */
  async bounds(min: string, max?: string, zoneName?: string): Promise<Record<string, string | undefined>> {
    const isExact = zoneName === undefined && hasOffset(min) && (max === undefined || hasOffset(max));
    const zone = isExact ? 'UTC' : await this.#zone(zoneName);
    const [from, to] = [calendarMoment(min, zone), max === undefined ? undefined : calendarMoment(max, zone)];
    if (to !== undefined && to <= from) {
      const fix = 'Give an earlier `time_min`, or a later `time_max`. A date means the start of that day.';
      throw usageFailure(`There is no time from ${min} to ${max}.`, fix);
    }
    return { timeMin: isoIn(from, zone), timeMax: max && isoIn(to ?? 0, zone), timeZone: isExact ? undefined : zone };
  }

  async create(event: z.output<typeof creationInput>): Promise<Fields> {
    const zone = isDate(event.start_time) ? 'UTC' : await this.#zone(event.time_zone);
    const json = { ...fieldsFor(event), ...spanOf(event.start_time, event.end_time, zone) };
    return saved(await this.#api.json({ ...this.#target(), method: 'POST', query: notices(event), json }));
  }

  async update({ event_id: id, ...changes }: z.output<typeof changesInput>): Promise<Fields> {
    const event = await this.#get(id);
    const json = { ...fieldsFor(changes, event), ...(await this.#moved(event, changes)) };
    if (Object.values(json).every((value) => value === undefined))
      throw usageFailure(
        'The call changes nothing.',
        'Give a field to change. `time_zone` only says how to read times.',
      );
    // The new times and guests build on the event as it was read, so the update fails if that has changed.
    const headers = { 'if-match': event.etag };
    return saved(
      await this.#api.json({ ...this.#target(id), method: 'PATCH', query: notices(changes), headers, json }),
    );
  }

  async delete({ event_id: id, ...options }: z.output<typeof existingInput>): Promise<Fields> {
    await this.#api.send({ ...this.#target(id), method: 'DELETE', query: notices(options) });
    return { event_id: id, deleted: true };
  }

  async preview(id: string): Promise<Fields> {
    const { summary = '', start, recurrence, attendees = [] } = await this.#get(id);
    return {
      event: `${timeText(start)}${recurrence ? ' and all its repeats' : ''}, ${summary}`,
      ...(attendees.length > 0 && { guests: attendees.map(({ email }) => email).join(', ') }),
    };
  }

  #get(id: string): Promise<Event> {
    return this.#api.json(this.#target(id));
  }

  async #moved(event: Event, { start_time: start, end_time: end, time_zone: name }: Changes): Promise<Partial<Span>> {
    if (start === undefined && end === undefined) return {};
    const zone = name === undefined && event.start.timeZone ? event.start.timeZone : await this.#zone(name);
    const from = start ?? timeText(event.start);
    const span = spanOf(from, end ?? endAfterMove(event, from, zone), zone);
    return start === undefined ? { end: span.end } : span;
  }

  /** The named zone, else the calendar's. The list of events gives that without needing a further scope. */
  async #zone(name: string | undefined): Promise<string> {
    if (name !== undefined) return zoneOf(name);
    const query = { maxResults: 1, fields: 'timeZone' };
    return (await this.#api.json<{ timeZone: string }>({ ...this.#target(), query })).timeZone;
  }

  #target(id?: string): { url: string; signal: AbortSignal } {
    const { url } = this.#api;
    const calendar = this.#calendar;
    return {
      url: id === undefined ? url`/calendars/${calendar}/events` : url`/calendars/${calendar}/events/${id}`,
      signal: this.#signal,
    };
  }
}

/** The fields to send for these changes. A guest who stays invited keeps their response. */
function fieldsFor({ summary, description, location, attendees }: Changes, event?: Event): Fields {
  const known = new Map(event?.attendees?.map((guest) => [guest.email?.toLowerCase(), guest]));
  const emails = attendees && [...new Set(attendees.map((email) => email.toLowerCase()))];
  return { summary, description, location, attendees: emails?.map((email) => known.get(email) ?? { email }) };
}

function notices({ send_notifications: notifies }: Changes): { sendUpdates: string } {
  return { sendUpdates: notifies ? 'all' : 'none' };
}

function saved(event: Event): Fields {
  const { id, ...rest } = shown(event);
  return { event_id: id, ...rest };
}

function shown({ attendees = [], ...event }: Event): Fields {
  const guests = attendees
    .slice(0, SHOWN_ATTENDEES)
    .map(({ email, responseStatus }) => ({ email, response: responseStatus }));
  return {
    id: event.id,
    summary: clipped(event.summary, 1024),
    start: timeText(event.start),
    end: timeText(event.end),
    description: clipped(event.description, 8192),
    location: clipped(event.location, 1024),
    organizer: event.organizer?.email,
    attendees: guests,
    more_attendees: attendees.length - guests.length || undefined,
    series_id: event.recurringEventId,
    html_link: event.htmlLink,
    meet_link: event.hangoutLink,
    status: event.status,
    created: event.created,
    updated: event.updated,
  };
}
