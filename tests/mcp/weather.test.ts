// The stand-in follows weather-gov/api's issues 16, 45, 96 and 102 (no marine forecasts, no offshore alerts), the paths
// that public clients of tgftp.nws.noaa.gov read, and NHC's sample of CurrentStorms.json. Its texts are made up.
import { expect, it, onTestFinished, vi } from 'vitest';
import { SERVICES } from '../../mcp/packs/weather/services.ts';
import { makeHost } from '../support/host.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { connectAgent } from './setup.ts';

const [SOUND, OFFSHORE, INLAND, BISCAY] = [
  [41.123456, -73],
  [39, -70],
  [40, -100],
  [45, -5],
].map(([latitude, longitude]) => ({ latitude, longitude }));
const ZONES = {
  'marine 41.1235,-73.0000': 'ANZ335',
  'marine 39.0000,-70.0000': 'ANZ815',
  'land 40.0000,-100.0000': 'KSZ004',
};
const bulletin = (year, headline) =>
  `Expires:${year}06032000;;1\r\nFZUS51 KOKX 030800\r\n\r\n...${headline}...\r\n\r\n.TODAY...SW winds 20 kt.\r\nSeas 4 ft.\r\n.SAT NIGHT...Calm...then fog.\r\n\r\n$$\r\n`;
const ADVISORY = `<html><pre>HURRICANE ONE FORECAST/ADVISORY NUMBER 2\nMIAMI FL AL012030\n
FORECAST VALID 30/0000Z 22.9N  68.1W\nMAX WIND  85 KT...GUSTS 105 KT.\n
OUTLOOK VALID 02/0000Z 30.0N  80.5W...INLAND\nMAX WIND  40 KT...GUSTS  50 KT.\n</pre></html>`;
const FILES = {
  '/data/forecasts/marine/coastal/an/anz335.txt': bulletin(2999, 'SMALL CRAFT ADVISORY IN EFFECT\r\nTHROUGH TONIGHT'),
  '/data/forecasts/marine/offshore/an/anz815.txt': bulletin(2999, 'GALE WARNING'),
  '/data/forecasts/marine/near_shore/le/lez145.txt': bulletin(2020, 'LAST OF THE SEASON'),
  '/text/MIATCMAT1.shtml': ADVISORY,
};
const storm = (id, name) => ({
  id,
  name,
  intensity: '85',
  latitudeNumeric: 22,
  forecastAdvisory: { url: 'https://nhc.invalid/text/MIATCMAT1.shtml' },
});
const features = (list) => ({ json: { features: list.map((properties) => ({ properties })) } });

/** Asked for in winter. Every time has the offset of that day: see open-meteo/open-meteo's issues 488 and 1255. */
const ACROSS_A_CHANGE = {
  timezone: 'Europe/Paris',
  timezone_abbreviation: 'GMT+1',
  utc_offset_seconds: 3600,
  hourly: { time: ['2030-03-31T01:00', '2030-03-31T02:00'] },
  daily: { time: ['2030-03-31'], sunrise: ['2030-03-31T06:31'] },
};

function series({ hourly, daily, start_date = '2030-06-03', end_date, forecast_days, latitude, timezone }) {
  if (timezone === 'Europe/Paris') return { json: ACROSS_A_CHANGE };
  const unknown = hourly.split(',').find((name) => !/^(wind|wave|swell|temperature)_\w+$/.test(name));
  if (unknown) return { status: 400, json: { error: true, reason: `Invalid String value ${unknown}` } };
  const start = Date.parse(start_date);
  const length = 24 * (forecast_days ?? (Date.parse(end_date) - start) / 86_400_000 + 1);
  const time = Array.from({ length }, (_, hour) => new Date(start + hour * 3_600_000).toISOString().slice(0, 16));
  const columns = hourly.split(',').map((name) => [name, time.map(() => (latitude === '40' ? null : 12.25))]);
  return {
    json: {
      timezone: 'GMT',
      utc_offset_seconds: 0,
      hourly: { time, ...Object.fromEntries(columns) },
      daily: daily && { [daily]: [1] },
    },
  };
}

async function setUp() {
  makeHost().enter();
  const { url, requests } = await serveStandIn(({ path, query, headers }) => {
    const asked = Object.fromEntries(query);
    if (!headers['user-agent']) return { status: 403 };
    if (path === '/v1/search') return { json: asked.name === 'São Tomé & Co' ? { results: [{ latitude: 0.3 }] } : {} };
    if (path.startsWith('/v1/')) return series(asked);
    if (path === '/zones') return features([ZONES[`${asked.type} ${asked.point}`] ?? []].flat().map((id) => ({ id })));
    if (path === '/alerts/active')
      return features(
        asked.zone === 'ANZ335' ? ['Gale', 'Fog'].map((event) => ({ event, description: 'x'.repeat(9000) })) : [],
      );
    if (path === '/CurrentStorms.json')
      return { json: { activeStorms: [storm('al012030', 'One'), storm('al062030', 'Six')] } };
    return FILES[path] ? { body: FILES[path] } : { status: 404 };
  });
  for (const { name } of Object.values(SERVICES)) vi.stubEnv(name, url);
  onTestFinished(() => vi.unstubAllEnvs());
  const { call } = await connectAgent({ options: { tools: ['weather'] } });
  async function pages(name, input, offset = 0) {
    const page = await call(name, { ...input, offset });
    return [page, ...(page.next_offset ? await pages(name, input, page.next_offset) : [])];
  }
  return { call, pages, requests };
}

it("gives the marine zone's own forecast, or says why not", async () => {
  const { call } = await setUp();
  expect(await call('get_marine_forecast', SOUND)).toMatchObject({
    zone: 'ANZ335',
    is_expired: false,
    headlines: ['SMALL CRAFT ADVISORY IN EFFECT THROUGH TONIGHT'],
    forecast_periods: [
      { name: 'TODAY', detailed_forecast: 'SW winds 20 kt. Seas 4 ft.' },
      { name: 'SAT NIGHT', detailed_forecast: 'Calm...then fog.' },
    ],
  });
  expect(await call('get_marine_forecast', { ...SOUND, zone: 'lez145' })).toMatchObject({
    is_expired: true,
    expires: '2020-06-03T20:00:00Z',
  });
  await expect(call('get_marine_forecast', BISCAY)).rejects.toThrow(/outside NOAA's marine zones/);
  await expect(call('get_marine_forecast', { zone: 'ANZ999' })).rejects.toThrow(/no forecast for the marine zone/);
  await expect(call('get_marine_forecast', { latitude: 1 })).rejects.toThrow(/latitude and longitude/);
});

it('pages warnings, finds offshore ones, and never calls unwatched waters clear', async () => {
  const { call, pages } = await setUp();
  expect(await pages('get_marine_warnings', SOUND)).toMatchObject([
    { warnings: [{ event: 'Gale' }] },
    { warnings: [{ event: 'Fog' }] },
  ]);
  expect(await call('get_marine_warnings', OFFSHORE)).toMatchObject({
    warnings: [],
    forecast_headlines: ['GALE WARNING'],
  });
  expect((await call('get_marine_warnings', INLAND)).note).toMatch(/on land/);
  await expect(call('get_marine_warnings', BISCAY)).rejects.toThrow(/cannot tell of warnings/);
});

it("gives a cyclone's advisory, and never another storm's", async () => {
  const { call } = await setUp();
  const { active_cyclones: active } = await call('get_active_tropical_cyclones');
  expect(active[0]).toMatchObject({ id: 'al012030', intensity: '85 kt', latitude: 22, basin: 'Atlantic' });
  const { track, advisory } = await call('get_cyclone_forecast', { storm_id: 'AL012030' });
  expect(advisory).toMatch(/^HURRICANE ONE/);
  expect(track).toEqual([
    { valid: '30/0000Z', latitude: 22.9, longitude: -68.1, max_wind_kt: 85, gusts_kt: 105 },
    { valid: '02/0000Z', latitude: 30, longitude: -80.5, max_wind_kt: 40, gusts_kt: 50, remark: 'INLAND' },
  ]);
  await expect(call('get_cyclone_forecast', { storm_id: 'six' })).rejects.toThrow(/no forecast advisory for Six/);
  await expect(call('get_cyclone_forecast', { storm_id: 'Zed' })).rejects.toThrow(/Active: al012030/);
});

it('pages long series without losing an hour', async () => {
  const { pages, requests } = await setUp();
  for (const [name, input, hours] of [
    ['weather_marine', { forecast_days: 16 }, 384],
    ['weather_archive', { start_date: '2024-01-01', end_date: '2024-03-31', hourly: ['wind_speed_10m'] }, 91 * 24],
  ]) {
    const all = await pages(name, { ...BISCAY, ...input });
    const times = all.flatMap(({ data }) => data.hourly.time);
    expect(all.length).toBeGreaterThan(1);
    expect([times.length, new Set(times).size]).toEqual([hours, hours]);
  }
  expect(requests.at(-1).query.get('start_date')).toMatch(/^2024-03/);
});

it("finds places and forecasts, and passes on Open-Meteo's errors", async () => {
  const { call } = await setUp();
  expect((await call('weather_geocode', { name: 'São Tomé & Co' })).results).toEqual([{ latitude: 0.3 }]);
  expect((await call('weather_geocode', { name: 'Nowhere' })).results).toEqual([]);
  const { data } = await call('weather_forecast', {
    ...BISCAY,
    hourly: 'temperature_2m, wind_speed_10m',
    daily: ['sunrise'],
  });
  expect([data.hourly.wind_speed_10m.length, data.daily]).toEqual([168, { sunrise: [1] }]);
  await expect(call('weather_forecast', { ...BISCAY, hourly: 'mood' })).rejects.toThrow(/400.*value mood/);
  await expect(call('weather_marine', INLAND)).rejects.toThrow(/further out at sea/);
  await expect(
    call('weather_archive', { ...BISCAY, start_date: '2023-02-29', end_date: '2023-03-01' }),
  ).rejects.toThrow(/Expected a date/);
});

it('gives the hours after a clock change as the clocks show them', async () => {
  const { call } = await setUp();
  expect((await call('weather_forecast', { ...BISCAY, timezone: 'Europe/Paris' })).data).toEqual({
    timezone: 'Europe/Paris',
    hourly: { time: ['2030-03-31T01:00+01:00', '2030-03-31T03:00+02:00'] },
    daily: { time: ['2030-03-31'], sunrise: ['2030-03-31T07:31+02:00'] },
  });
});
