import { z } from 'zod';
import type { Fields } from '../../../lib/system/fields.ts';
import { listPage } from '../../frame/results.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { activeCyclones, cycloneForecast } from './cyclones.ts';
import { marineForecast, marineWarnings } from './marine-zones.ts';
import { forecast, history, seaState } from './open-meteo.ts';
import { getJson, SERVICES } from './services.ts';

const WIND = 'wind_speed_10m,wind_direction_10m,wind_gusts_10m';
const WAVES =
  'wave_height,wind_wave_height,wind_wave_direction,swell_wave_height,swell_wave_direction,swell_wave_period';
const READS = { effect: 'reads', isUntrusted: true } as const;

const latitude = z.number().min(-90).max(90);
const longitude = z.number().min(-180).max(180).describe('West is negative.');
const offset = z.int().min(0).max(1_000_000).default(0).describe('The `next_offset` of the page before.');
const variables = z.union([z.string().max(800), z.array(z.string().max(50)).max(30)]).optional();
const hourly = variables.describe("Open-Meteo's hourly variables, as a list or with commas.");
const timezone = z.string().trim().min(1).max(64).default('auto').describe("An IANA name; `auto` is the point's own.");
const wind_speed_unit = z.enum(['kn', 'ms', 'kmh', 'mph']).default('kn');
const forecast_days = z.int().min(1).max(16).default(7);
const isDate = (text: string): boolean => z.iso.date().safeParse(text).success;
const date = z.string().trim().max(10).refine(isDate, 'Expected a date such as 2024-10-09').describe('YYYY-MM-DD.');
const series = { latitude, longitude, hourly, timezone, offset };

export const setup: PackSetup = { needs: Object.values(SERVICES) };

export function makeTools(): Tool[] {
  return [
    tool({
      name: 'get_marine_forecast',
      description:
        "Gives NOAA's forecast of wind and seas for the marine zone at a point: US coastal and offshore waters and the Great Lakes. Tell the user if it `is_expired`.",
      input: z.strictObject({
        latitude: latitude.optional(),
        longitude: longitude.optional(),
        zone: z
          .string()
          .trim()
          .regex(/^[A-Za-z]{2}[Zz]\d{3}$/, 'Expected a marine zone such as ANZ335')
          .optional()
          .describe('Such as `ANZ335`, in place of the point.'),
      }),
      ...READS,
      run: (place, { signal }) => marineForecast(place, signal),
    }),
    tool({
      name: 'get_marine_warnings',
      description:
        "Gives NOAA's warnings, watches and advisories for the marine zone at a point. Read `forecast_headlines` too: offshore warnings may be only there.",
      input: z.strictObject({ latitude, longitude, offset }),
      ...READS,
      run: ({ offset, ...point }, { signal }) => marineWarnings(point, offset, signal),
    }),
    tool({
      name: 'get_active_tropical_cyclones',
      description: 'Lists the tropical cyclones in the Atlantic and the eastern and central North Pacific.',
      ...READS,
      run: (_input, { signal }) => activeCyclones(signal),
    }),
    tool({
      name: 'get_cyclone_forecast',
      description: "Gives the National Hurricane Center's forecast advisory for an active cyclone, and its track.",
      input: z.strictObject({
        storm_id: z.string().trim().min(1).max(40).describe('Such as `al142024`, or its name.'),
      }),
      ...READS,
      run: ({ storm_id }, { signal }) => cycloneForecast(storm_id, signal),
    }),
    tool({
      name: 'weather_geocode',
      description: 'Finds the coordinates and time zone of a place, by its name alone or its postal code.',
      input: z.strictObject({
        name: z.string().trim().min(2).max(200),
        count: z.int().min(1).max(100).default(1),
        offset,
      }),
      ...READS,
      async run({ offset, ...query }, { signal }) {
        const { results = [] } = await getJson<{ results?: Fields[] }>(SERVICES.geocoding, '/v1/search', query, signal);
        // A city has hundreds of postal codes.
        const places = results.map((place) => ({ ...place, postcodes: undefined }));
        return listPage('results', places, offset);
      },
    }),
    tool({
      name: 'weather_forecast',
      description: "Gives Open-Meteo's forecast for any point, paged by hours. By default: wind and gusts.",
      input: z.strictObject({
        ...series,
        daily: variables.describe('Daily variables, such as `temperature_2m_max`. They come on the first page.'),
        current_weather: z.boolean().default(true),
        wind_speed_unit,
        forecast_days,
      }),
      ...READS,
      run: ({ hourly, daily, offset, ...rest }, { signal }) =>
        forecast({ ...rest, hourly: joined(hourly) ?? WIND, daily: joined(daily) }, offset, signal),
    }),
    tool({
      name: 'weather_marine',
      description: "Gives Open-Meteo's forecast for any point at sea, paged by hours. By default: waves and swell.",
      input: z.strictObject({ ...series, forecast_days }),
      ...READS,
      run: ({ hourly, offset, ...rest }, { signal }) =>
        seaState({ ...rest, hourly: joined(hourly) ?? WAVES }, offset, signal),
    }),
    tool({
      name: 'weather_archive',
      description: 'Gives past weather since 1940 from Open-Meteo, paged by hours. By default: wind and gusts.',
      input: z.strictObject({ ...series, start_date: date, end_date: date, wind_speed_unit }),
      ...READS,
      run: ({ hourly, offset, ...rest }, { signal }) =>
        history({ ...rest, hourly: joined(hourly) ?? WIND }, offset, signal),
    }),
  ];
}

function joined(given: string | string[] = []): string | undefined {
  const names = String(given).split(/[\s,]+/);
  return names.filter(Boolean).join(',') || undefined;
}
