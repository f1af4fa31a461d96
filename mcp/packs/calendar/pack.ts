import { z } from 'zod';
import { askToAuthorize } from '../../../lib/access/credential-store.ts';
import { pageOf, pageOffset } from '../../frame/results.ts';
import { type Tool, tool } from '../../frame/tool.ts';
import { accountStatus, accountTools, googleSetup, setupSteps } from '../google/account.ts';
import { GoogleApi } from '../google/api.ts';
import { requiredGrant } from '../google/grant.ts';
import { clipped, fittingPage } from '../google/paging.ts';
import { pageToken } from '../google/parameters.ts';
import { type Product, SCOPE } from '../google/product.ts';
import { Events } from './events.ts';
import { bound, changesInput, creationInput, existingInput, id, searchInput, timeZone } from './parameters.ts';

/** `calendar.freebusy` covers only the user's own calendars. */
const OTHERS_FREE_TIME = `${SCOPE}calendar.events.freebusy`;

const CALENDAR: Product = {
  pack: 'calendar',
  title: 'Google Calendar',
  toolPrefix: 'gcal',
  variablePrefix: 'GOOGLE_CALENDAR',
  origin: 'https://www.googleapis.com',
  path: '/calendar/v3',
  scopes: [
    `${SCOPE}calendar.events`,
    `${SCOPE}calendar.calendarlist.readonly`,
    `${SCOPE}calendar.freebusy`,
    OTHERS_FREE_TIME,
  ],
};

export const setup = googleSetup(CALENDAR);

interface Calendar {
  id: string;
  summary: string;
  summaryOverride?: string;
  description?: string;
  primary?: boolean;
  accessRole: string;
  timeZone?: string;
}

type Busy = Record<string, { busy?: { start: string; end: string }[]; errors?: unknown[] }>;

export function makeTools(): Tool[] {
  const api = new GoogleApi(CALENDAR);
  return [
    ...accountTools(api),
    tool({
      name: 'gcal_setup_guide',
      description: 'Gives the steps by which the user sets up Google Calendar, and how far they are.',
      effect: 'reads',
      async run() {
        const { next_step: next, ...status } = await accountStatus(api);
        return { setup_complete: !next, current_status: status, steps: setupSteps(CALENDAR), next_action: next };
      },
    }),
    tool({
      name: 'gcal_list_calendars',
      description: "Lists the user's calendars, with their ids and time zones.",
      input: z.strictObject({ page_token: pageToken }),
      effect: 'reads',
      isUntrusted: true,
      async run({ page_token: pageToken }, { signal }) {
        return fittingPage('calendars', 100, async (maxResults) => {
          const request = { url: api.url`/users/me/calendarList`, query: { maxResults, pageToken }, signal };
          const page = await api.json<{ items?: Calendar[]; nextPageToken?: string }>(request);
          const items = (page.items ?? []).map((each) => ({
            id: each.id,
            summary: each.summaryOverride ?? each.summary,
            primary: each.primary ?? false,
            access_role: each.accessRole,
            time_zone: each.timeZone,
            description: clipped(each.description, 1000),
          }));
          return { items, next_page_token: page.nextPageToken };
        });
      },
    }),
    tool({
      name: 'gcal_list_events',
      description:
        'Lists events by start time, from now on unless `time_min` is given. Each repeat is listed. An all-day event has dates, and its `end` is the day after its last.',
      input: searchInput,
      effect: 'reads',
      isUntrusted: true,
      run: (input, { signal }) => new Events(api, input.calendar_id, signal).list(input),
    }),
    tool({
      name: 'gcal_create_event',
      description: 'Adds an event, and invites its guests.',
      input: creationInput,
      effect: 'sends',
      run: (input, { signal }) => new Events(api, input.calendar_id, signal).create(input),
    }),
    tool({
      name: 'gcal_update_event',
      description:
        "Changes the given fields of an event. `start_time` alone moves it and keeps its length. Times are read in the event's own zone by default. `attendees` replaces the list of guests.",
      input: changesInput,
      effect: 'sends',
      isUntrusted: true,
      preview: (input, { signal }) => new Events(api, input.calendar_id, signal).preview(input.event_id),
      run: (input, { signal }) => new Events(api, input.calendar_id, signal).update(input),
    }),
    tool({
      name: 'gcal_delete_event',
      description: 'Deletes an event, and tells its guests.',
      input: existingInput,
      effect: 'destroys',
      preview: (input, { signal }) => new Events(api, input.calendar_id, signal).preview(input.event_id),
      run: (input, { signal }) => new Events(api, input.calendar_id, signal).delete(input),
    }),
    tool({
      name: 'gcal_freebusy',
      description: 'Gives the times at which calendars or people are busy. One with `errors` is unknown, not free.',
      input: z.strictObject({
        calendar_ids: z.array(id).min(1).max(50).describe("Calendars' ids, or people's addresses."),
        time_min: bound,
        time_max: bound,
        time_zone: timeZone,
        offset: pageOffset,
      }),
      effect: 'reads',
      async run({ calendar_ids: ids, time_min: min, time_max: max, time_zone: zone, offset }, { signal }) {
        const bounds = await new Events(api, 'primary', signal).bounds(min, max, zone);
        const json = { ...bounds, items: ids.map((id) => ({ id })) };
        const request = { url: api.url`/freeBusy`, method: 'POST', json, isRepeatable: true, signal };
        const { calendars } = await api.json<{ calendars: Busy }>(request);
        // A page lists only the calendars that it reaches, so that none looks free for lack of room.
        const rows = Object.entries(calendars)
          .sort(([first], [second]) => first.localeCompare(second))
          .flatMap(([id, { busy = [], errors }]) =>
            (busy.length > 0 ? busy : [undefined]).map((period) => ({ id, period, errors })),
          );
        const { items, ...paging } = pageOf(rows, offset);
        const page: Busy = {};
        for (const { id, period, errors } of items) {
          page[id] ??= errors ? { errors } : { busy: [] };
          if (period) page[id].busy?.push(period);
        }
        const lacksScope =
          items.some(({ errors }) => errors) && !requiredGrant(CALENDAR).scopes.includes(OTHERS_FREE_TIME);
        const note = lacksScope
          ? `This sign-in may not see other people's free time. ${askToAuthorize('calendar')}`
          : undefined;
        return { calendars: page, ...paging, note };
      },
    }),
  ];
}
