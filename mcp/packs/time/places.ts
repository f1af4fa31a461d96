import { valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { isFields } from '../../../lib/system/fields.ts';
import { readJsonc } from '../../../lib/system/jsonc.ts';
import { hostPath } from '../../../lib/system/paths.ts';
import { zoned } from '../../../lib/triggers/times.ts';
import { optionalNeed } from '../../frame/needs.ts';
import { currentName, knownZone, plain, withSuggestions, ZONES, zonesLike } from './zones.ts';

export const CITY_FILE = optionalNeed(
  'TIME_TOOL_CITY_DB',
  'The full path of a JSON file that maps more places to IANA zones',
);

/** Well-known places after which no zone is named, and the namesakes that make a name ambiguous. */
const CITIES: Record<string, string> = {
  'America/Chicago': 'austin,dallas,houston',
  'America/Los_Angeles': 'las vegas,san diego,san francisco,seattle',
  'America/New_York': 'atlanta,boston,georgia,miami,new york city,nyc,philadelphia,washington dc',
  'America/Sao_Paulo': 'brasilia,rio de janeiro',
  'America/Toronto': 'montreal,ottawa',
  'Asia/Ho_Chi_Minh': 'hanoi,ho chi minh city,saigon',
  'Asia/Kolkata': 'bangalore,bengaluru,calcutta,chennai,delhi,mumbai,new delhi',
  'Asia/Shanghai': 'beijing,guangzhou,shenzhen',
  'Asia/Tbilisi': 'georgia',
  'Asia/Tokyo': 'kyoto,osaka',
  'Europe/Berlin': 'frankfurt,hamburg,munchen,munich',
  'Europe/Kyiv': 'kiev',
  'Europe/Madrid': 'barcelona,cordoba',
  'Europe/Rome': 'milan',
  'Europe/Zurich': 'geneva,geneve',
};
const COUNTRY_CODES: Record<string, string> = { uk: 'GB', us: 'US', usa: 'US', uae: 'AE', turkey: 'TR' };

/** The zone of a city, a country, or "city, country". Only a whole name matches, so York is not New York. */
export function zoneAt(place: string, at: number): string {
  const own = usersZone(place);
  if (own) return own;
  const [, city = place, country] = /^(.*),(.*)$/s.exec(place) ?? [];
  const zones = zonesIn(place);
  if (zones.length === 0 && country)
    zones.push(...zonesIn(city).filter((zone) => zonesOfCountry(country).includes(zone)));
  const [first = knownZone(place)] = zones;
  if (!first) {
    const similar = new Set([...zonesIn(city), ...zonesLike(city)]);
    throw withSuggestions(`The time zone of "${place}" is not known here.`, [...similar]);
  }
  if (zones.every((zone) => zoned(at, zone).offset === zoned(at, first).offset)) return first;
  throw withSuggestions(`"${place}" has several time zones.`, zones);
}

/** The zones of a city or a country with exactly this name. */
export function zonesIn(place: string): string[] {
  const wanted = plain(place);
  const named = ZONES.filter((zone) => plain(zone.replace(/.*\//, '')) === wanted);
  const large = Object.keys(CITIES).filter((zone) => CITIES[zone]?.split(',').includes(wanted));
  const cities = [...named, ...large];
  return cities.length > 0 ? cities : zonesOfCountry(place);
}

function zonesOfCountry(name: string): string[] {
  const letters = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];
  const names = new Intl.DisplayNames('en', { type: 'region', fallback: 'none' });
  const wanted = plain(name).replace(' and ', ' ');
  const codes = letters.flatMap((first) => letters.map((second) => first + second));
  const region = codes.find(
    (code) => code === COUNTRY_CODES[wanted] || (wanted && plain(names.of(code) ?? '') === wanted),
  );
  if (!region) return [];
  // `timeZones` is a getter until Node.js 24, and the method `getTimeZones` from then on.
  const locale: Intl.Locale & { timeZones?: string[]; getTimeZones?(): string[] } = new Intl.Locale(`und-${region}`);
  return (locale.getTimeZones?.() ?? locale.timeZones ?? []).map(currentName);
}

function usersZone(place: string): string | undefined {
  const file = valueOf(CITY_FILE);
  if (!file) return undefined;
  const faulty = (problem: string): Failure =>
    new Failure('bad-cities', `${file}, which ${CITY_FILE.name} names, ${problem}.`, {
      fix: 'Give a timezone instead, and ask the user to make the file like {"Bergen": "Europe/Oslo"}.',
    });
  const cities = readJsonc(hostPath(file), 'bad-cities')?.value;
  if (!isFields(cities)) throw faulty('is missing or holds no object');
  const entry = Object.entries(cities).find(([name]) => plain(name) === plain(place));
  const zone = entry && knownZone(String(entry[1]));
  if (entry && !zone) throw faulty(`gives no valid zone for ${entry[0]}`);
  return zone;
}
