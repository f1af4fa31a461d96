import { z } from 'zod';
import { zoned, zoneOf } from '../../../lib/triggers/times.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { describeMoment, momentOf, TIME_FORMATS } from './moments.ts';
import { CITY_FILE, zoneAt, zonesIn } from './places.ts';
import { plain, zoneNamed, ZONES, zonesLike } from './zones.ts';

const name = z.string().trim().max(100);
const zone = name.describe('An IANA name such as Europe/Oslo, or an offset such as UTC+05:30.');
const format = z.enum(TIME_FORMATS).default('iso').describe('Of `formatted`.');

export const setup: PackSetup = { needs: [CITY_FILE] };

export function makeTools(): Tool[] {
  return [
    tool({
      name: 'time_now',
      description: "Gives the date and time in a zone or a place. With neither, in the user's own zone.",
      input: z.strictObject({
        timezone: zone.optional(),
        location: name.optional().describe('A large city or a country, if you give no timezone.'),
        format,
      }),
      effect: 'reads',
      run({ timezone, location, format }) {
        const now = Math.floor(Date.now() / 1000) * 1000;
        const elsewhere = timezone ? zoneNamed(timezone) : location && zoneAt(location, now);
        return describeMoment(now, elsewhere || zoneOf(undefined), format);
      },
    }),
    tool({
      name: 'time_convert',
      description:
        'Converts a time between zones. Refuses one that a clock change skips or repeats, and gives both readings.',
      input: z.strictObject({
        datetime_value: z
          .union([z.string().max(100), z.number()])
          .describe(
            'Like 2027-03-01T09:30, a date, a time today, or seconds since 1970. An offset in it overrides `from_timezone`.',
          ),
        from_timezone: zone,
        to_timezone: zone,
        format,
      }),
      effect: 'reads',
      run({ datetime_value: value, from_timezone: source, to_timezone: target, format }) {
        const [from, to] = [zoneNamed(source), zoneNamed(target)];
        const at = momentOf(value, from);
        return { input: describeMoment(at, from, format), output: describeMoment(at, to, format) };
      },
    }),
    tool({
      name: 'time_list_timezones',
      description: 'Lists IANA time zones, with their offsets now.',
      input: z.strictObject({
        query: name.default('').describe('Part of a name, a large city or a country.'),
        limit: z.int().min(1).max(500).default(50),
        offset: z.int().min(0).max(1000).default(0).describe("The last page's `next_offset`."),
      }),
      effect: 'reads',
      run({ query, limit, offset }) {
        const found = [...new Set([...zonesIn(query), ...ZONES.filter((one) => plain(one).includes(plain(query)))])];
        const page = found.slice(offset, offset + limit);
        return {
          timezones: page.map((timezone) => ({ timezone, offset: zoned(Date.now(), timezone).offset })),
          count: page.length,
          total: found.length,
          ...(offset + limit < found.length && { next_offset: offset + limit }),
          ...(found.length === 0 && { suggestions: zonesLike(query) }),
        };
      },
    }),
  ];
}
