import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { describeMoment, momentOf } from '../../mcp/packs/time/moments.ts';
import { ZONES } from '../../mcp/packs/time/zones.ts';
import { connectAgent, setUp } from './setup.ts';

async function start() {
  const { host } = setUp();
  const { call } = await connectAgent({ options: { tools: ['time'] } });
  const convert = (datetime_value, from_timezone, to_timezone = 'UTC', format = 'iso') =>
    call('time_convert', { datetime_value, from_timezone, to_timezone, format });
  return { host, call, convert, zoneAt: async (location) => (await call('time_now', { location })).timezone };
}

it('tells the time in a zone, in each format', async () => {
  const { call } = await start();
  expect(await call('time_now', { timezone: 'america/new york' })).toEqual({
    ...{ datetime_iso: '2030-06-03T08:00:00-04:00', unix: 1906718400, timezone: 'America/New_York' },
    ...{ utc_offset: 'UTC-04:00', abbr: 'EDT', day_of_week: 'Monday', day_of_year: 154, is_dst: true },
    formatted: '2030-06-03T08:00:00-04:00',
  });
  const formatted = async (timezone, format) => (await call('time_now', { timezone, format })).formatted;
  expect(await formatted('asia/kolkata', 'rfc2822')).toBe('Mon, 03 Jun 2030 17:30:00 +0530');
  expect(await formatted('Europe/Oslo', 'human')).toBe('Monday, June 3, 2030 at 14:00:00 CEST');
  expect(await formatted('utc', 'unix')).toBe('1906718400');
  expect(await formatted('UTC+2', 'iso')).toBe('2030-06-03T14:00:00+02:00');
  expect((await call('time_now')).unix).toBe(1906718400);
  await expect(formatted('Europe/Olso')).rejects.toThrow('Suggestions: Europe/Oslo');
  await expect(formatted('Europe/Stokholm')).rejects.toThrow('Suggestions: Europe/Stockholm');
  await expect(formatted('IST')).rejects.toThrow('Asia/Kolkata, Asia/Jerusalem');
});

it('finds places by their whole names, and guesses none', async () => {
  const { host, zoneAt } = await start();
  const places = {
    ...{
      'SÃO PAULO': 'America/Sao_Paulo',
      Reykjavík: 'Atlantic/Reykjavik',
      Kyiv: 'Europe/Kyiv',
      India: 'Asia/Kolkata',
    },
    ...{ 'Paris, France': 'Europe/Paris', München: 'Europe/Berlin', Germany: 'Europe/Berlin', UK: 'Europe/London' },
  };
  for (const [place, zone] of Object.entries(places)) expect(await zoneAt(place)).toBe(zone);
  await expect(zoneAt('York')).rejects.toThrow('Suggestions: America/New_York');
  await expect(zoneAt('Paris, Texas')).rejects.toThrow('not known');
  await expect(zoneAt('Córdoba')).rejects.toThrow('America/Cordoba, Europe/Madrid');
  await expect(zoneAt('Australia')).rejects.toThrow('several time zones');
  vi.stubEnv('TIME_TOOL_CITY_DB', host.write({ 'cities.json': '\ufeff{"Tromsø": "europe/oslo", "Atlantis": "Sea"}' }));
  expect(await zoneAt('TROMSØ')).toBe('Europe/Oslo');
  await expect(zoneAt('atlantis')).rejects.toThrow('no valid zone for Atlantis');
});

it('reads a time in the stated zone, and refuses one that it cannot be sure of', async () => {
  const { convert } = await start();
  for (const [value, zone, utc] of [
    ['2027-07-01 09:30', 'Europe/Oslo', '2027-07-01T07:30:00'],
    ['2027-07-01T09:30 -03:00', 'Europe/Oslo', '2027-07-01T12:30:00'],
    ['2027-07-01T09:30[Asia/Tokyo]', 'Europe/Oslo', '2027-07-01T00:30:00'],
    ['2018-11-04', 'America/Sao_Paulo', '2018-11-04T03:00:00'],
    ['9:30', 'Pacific/Kiritimati', '2030-06-03T19:30:00'],
    [-1.5, 'Asia/Tokyo', '1969-12-31T23:59:58.500'],
  ]) {
    expect((await convert(value, zone)).output.datetime_iso).toBe(`${utc}+00:00`);
  }
  await expect(convert('2027-03-28T02:30', 'Europe/Oslo')).rejects.toThrow(/01:30:00\+01:00 or .*03:30:00\+02:00/);
  await expect(convert('2027-10-31T02:30', 'Europe/Oslo')).rejects.toThrow(/02:30:00\+02:00 or .*02:30:00\+01:00/);
  await expect(convert('2027-02-30T10:00', 'UTC')).rejects.toThrow('not a date');
  await expect(convert('20270301', 'UTC')).rejects.toThrow('could be a date');
  await expect(convert(1906718400000, 'UTC')).rejects.toThrow('milliseconds');
  const summer = async (day, zone) => (await convert(day, zone)).input.is_dst;
  expect([await summer('2024-01-15', 'Australia/Sydney'), await summer('2024-01-15', 'Asia/Almaty')]).toEqual([
    true,
    false,
  ]);
});

it('writes times that name the same instant again', () => {
  const seconds = fc.integer({ min: 4e8, max: 2e9 });
  const roundTrip = (unix, zone) => {
    const { datetime_iso: iso, formatted } = describeMoment(unix * 1000, zone, 'rfc2822');
    expect(momentOf(iso, 'Asia/Tokyo')).toBe(unix * 1000);
    // RFC 2822 has no room for the seconds of an offset.
    expect(Math.abs(Date.parse(formatted) - unix * 1000)).toBeLessThan(60_000);
  };
  fc.assert(fc.property(seconds, fc.constantFrom(...ZONES), roundTrip), {
    seed: 7,
    numRuns: 20,
    examples: [[0, 'Africa/Monrovia']],
  });
});

it('lists zones in pages', async () => {
  const { call } = await start();
  const list = (input) => call('time_list_timezones', input);
  expect((await list({ query: 'são pa' })).timezones).toEqual([{ timezone: 'America/Sao_Paulo', offset: '-03:00' }]);
  const first = await list({ query: 'europe', limit: 2 });
  const second = await list({ query: 'europe', limit: 2, offset: first.next_offset });
  expect([...first.timezones, ...second.timezones]).toEqual((await list({ query: 'europe', limit: 4 })).timezones);
  expect((await list({ limit: 1 })).total).toBeGreaterThan(400);
  expect(await list({ query: 'Stokholm' })).toMatchObject({ count: 0, suggestions: ['Europe/Stockholm'] });
});
