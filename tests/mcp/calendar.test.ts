// The stand-in follows the discovery document calendar.v3: see tests/support/google.ts.
import { expect, it } from 'vitest';
import { PACKS } from '../../mcp/packs/registry.ts';
import { failing, notFound, paged, pagesOf, scopeOf, serveGoogle } from '../support/google.ts';

const OFFSET = /T[\d:.]+(Z|[+-]\d\d:\d\d)$/;
const at = (time) => ({ dateTime: `2030-03-01T${time}:00-05:00`, timeZone: 'America/New_York' });
const ann = { email: 'Ann@example.com', responseStatus: 'accepted' };
const review = {
  id: 'e1',
  summary: 'Review',
  location: 'Room 1',
  start: at('09:00'),
  end: at('10:30'),
  attendees: [ann],
};
const range = (length, make) => Array.from({ length }, (_, index) => make(index));

async function setUp(initial = [review], more = {}) {
  const events = new Map(initial.map((event) => [event.id, { etag: '"1"', ...event }]));
  function save(old, patch) {
    const merged = (key) => Object.fromEntries(Object.entries({ ...old[key], ...patch[key] }).filter(([, it]) => it));
    const event = { ...old, ...patch, start: merged('start'), end: merged('end') };
    if ([event.start, event.end].some(({ date, dateTime }) => (date ? dateTime : !OFFSET.test(dateTime))))
      return failing(400, 'invalid');
    if (event.start.date >= event.end.date) return failing(400, 'timeRangeEmpty');
    return { json: events.set(event.id, event).get(event.id) };
  }
  const google = await serveGoogle({
    'calendarList.list': ({ query }) =>
      paged(
        query,
        'items',
        range(130, (n) => ({ id: `c${n}`, summary: 'Team', accessRole: 'owner', primary: n === 0 })),
        250,
      ),
    'events.list': ({ query, ids }) => {
      if (!['primary', 'en#holiday@group'].includes(ids[0])) return notFound;
      if (query.has('timeMin') && !OFFSET.test(query.get('timeMin'))) return failing(400, 'badRequest');
      const page = paged(query, 'items', [...events.values()], 2500);
      return { ...page, json: { ...page.json, timeZone: 'Europe/Oslo' } };
    },
    'events.get': ({ ids }) => (events.has(ids[1]) ? { json: events.get(ids[1]) } : notFound),
    'events.insert': ({ json }) => save({ id: 'new', etag: '"1"' }, json),
    'events.patch': ({ ids, json, headers }) =>
      headers['if-match'] === (more.etag ?? '"1"') ? save(events.get(ids[1]), json) : failing(412, 'conditionNotMet'),
    'events.delete': ({ ids }) => (events.delete(ids[1]) ? { status: 204 } : notFound),
    'freebusy.query': ({ json }) => {
      const busy = range(400, (n) => ({ start: json.timeMin, end: String(n) }));
      const seesOthers = google.scopes.includes(scopeOf('calendar.events.freebusy'));
      const entries = json.items.map(({ id }) => [
        id,
        id === 'nobody' || (id.includes('@') && !seesOthers)
          ? { busy: [], errors: [{ reason: 'notFound' }] }
          : { busy: id === 'primary' ? busy : [] },
      ]);
      return { json: { calendars: Object.fromEntries(entries) } };
    },
  });
  await google.grant('calendar', ['calendar.events', 'calendar.calendarlist.readonly', 'calendar.freebusy']);
  return { google, events, ...(await google.connect('calendar', more)) };
}

it('guides the setup, and lists every calendar', async () => {
  const { call, google } = await setUp();
  expect(await call('gcal_setup_guide')).toMatchObject({ setup_complete: true });
  const calendars = (await pagesOf(call, 'gcal_list_calendars')).flatMap((page) => page.calendars);
  expect(calendars).toHaveLength(130);
  expect(calendars[0]).toEqual({ id: 'c0', summary: 'Team', primary: true, access_role: 'owner' });
  google.refreshToken = 'revoked';
  expect(await call('gcal_setup_guide')).toMatchObject({
    setup_complete: false,
    next_action: expect.stringContaining('tools auth'),
  });
});

it('pages through long events, from one "now", and loses none', async () => {
  const all = range(12, (n) => ({ ...review, id: `e${n}`, description: 'x'.repeat(n * 900) }));
  const pages = await pagesOf((await setUp(all)).call, 'gcal_list_events', { max_results: 2500 });
  expect(pages.length).toBeGreaterThan(2);
  expect(pages.flatMap((page) => page.events.map(({ id }) => id))).toEqual(all.map(({ id }) => id));
  expect(pages[0]).toHaveProperty('untrusted');
});

it("reads a range in the calendar's zone", async () => {
  const { call, google } = await setUp();
  await call('gcal_list_events', {
    calendar_id: 'en#holiday@group',
    time_min: '2030-03-01',
    time_max: '2030-07-01 12:00',
    query: 'a&b',
  });
  expect(Object.fromEntries(google.last('events.list').query)).toMatchObject({
    ...{ timeMin: '2030-03-01T00:00:00+01:00', timeMax: '2030-07-01T12:00:00+02:00', q: 'a&b', singleEvents: 'true' },
  });
  await expect(call('gcal_list_events', { time_max: '2020-01-01' })).rejects.toThrow('earlier `time_min`');
  await expect(call('gcal_list_events', { calendar_id: 'other' })).rejects.toThrow(/404.*Check the id/);
});

it('creates timed and all-day events, and refuses times that are unclear', async () => {
  const { call, google } = await setUp([]);
  const create = (start_time, end_time, more) =>
    call('gcal_create_event', { summary: 'Møte', start_time, end_time, ...more });
  expect(await create('2030-07-01T09:00', '2030-07-01T08:00Z', { attendees: ['ann@example.com'] })).toMatchObject({
    ...{
      event_id: 'new',
      start: '2030-07-01T09:00:00+02:00',
      end: '2030-07-01T10:00:00+02:00',
      attendees: [{ email: 'ann@example.com' }],
    },
  });
  expect(google.last('events.insert').query.get('sendUpdates')).toBe('all');
  expect((await create('2030-07-01T09:00', '2030-07-01T10:00', { time_zone: 'asia/tokyo' })).start).toBe(
    '2030-07-01T09:00:00+09:00',
  );
  expect(await create('2030-12-31', '2030-12-31')).toMatchObject({ start: '2030-12-31', end: '2031-01-01' });
  await expect(create('2030-03-31T02:30', '2030-03-31T04:00')).rejects.toThrow('clocks change');
  await expect(create('2030-02-30', '2030-03-01')).rejects.toThrow('no date 2030-02-30');
  await expect(create('2030-03-02', '2030-03-01')).rejects.toThrow('before the start');
  await expect(create('2030-03-01', '2030-03-01T10:00')).rejects.toThrow('same form');
});

it('changes only what is given', async () => {
  const { call, google, events, questions } = await setUp();
  const update = (changes) => call('gcal_update_event', { event_id: 'e1', ...changes });
  await update({ location: '', attendees: ['ann@example.com', 'bo@example.com'], send_notifications: false });
  expect(google.last('events.patch').json).toEqual({ location: '', attendees: [ann, { email: 'bo@example.com' }] });
  expect(google.last('events.patch').query.get('sendUpdates')).toBe('none');
  expect(questions[0]).toMatch(/event: 2030-03-01T09:00.*Review\nguests: Ann@example.com/);
  await update({ start_time: '2030-03-01T14:00' });
  expect(events.get('e1')).toMatchObject({ summary: 'Review', start: at('14:00'), end: at('15:30') });
  expect(await update({ end_time: '2030-03-01T16:00' })).toMatchObject({
    start: at('14:00').dateTime,
    end: at('16:00').dateTime,
  });
  await update({ start_time: '2030-03-01', end_time: '2030-03-03' });
  expect(await update({ start_time: '2030-03-30' })).toMatchObject({ start: '2030-03-30', end: '2030-04-01' });
  await expect(update({})).rejects.toThrow('changes nothing');
});

it('does not overwrite a change that came between', async () => {
  const { call } = await setUp([review], { etag: '"2"' });
  await expect(call('gcal_update_event', { event_id: 'e1', summary: 'New' })).rejects.toThrow('Read it again');
});

it('deletes an event only with approval', async () => {
  const { call, events, google } = await setUp();
  const declining = await google.connect('calendar', { answer: 'decline' });
  await expect(declining.call('gcal_delete_event', { event_id: 'e1' })).rejects.toThrow('declined');
  expect(events.size).toBe(1);
  expect(await call('gcal_delete_event', { event_id: 'e1' })).toEqual({ event_id: 'e1', deleted: true });
  expect(events.size).toBe(0);
});

it('gives every busy period, and shows no unknown calendar as free', async () => {
  const input = { calendar_ids: ['primary', 'nobody', 'free'], time_min: '2030-03-01', time_max: '2030-06-01' };
  const pages = await pagesOf((await setUp()).call, 'gcal_freebusy', input);
  expect(pages[0].calendars.nobody).toEqual({ errors: [{ reason: 'notFound' }] });
  expect(pages[0].calendars.free).toEqual({ busy: [] });
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flatMap(({ calendars }) => calendars.primary.busy)).toHaveLength(400);
});

it("asks for a new sign-in when the stored one cannot see other people's free time", async () => {
  const { call, google } = await setUp();
  const { setup } = await PACKS.calendar.load();
  const input = { calendar_ids: ['ann@example.com'], time_min: '2030-03-01', time_max: '2030-03-02' };
  expect((await call('gcal_freebusy', input)).note).toContain('tools auth calendar');
  expect(setup.check()).toMatchObject([{ problem: expect.stringContaining('events.freebusy'), isOptional: true }]);
  await google.grant('calendar', [...google.scopes, 'calendar.events.freebusy']);
  expect(await call('gcal_freebusy', input)).toEqual({ calendars: { 'ann@example.com': { busy: [] } } });
});
