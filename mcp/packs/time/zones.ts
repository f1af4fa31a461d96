import { type Failure, usageFailure } from '../../../lib/system/errors.ts';
import { ifPossible } from '../../../lib/system/if-possible.ts';
import { zoneOf } from '../../../lib/triggers/times.ts';
import { foldedWords, scorerFor } from '../../frame/fuzzy.ts';

const OFFSET = /^(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$/i;

/** Intl lists these zones under the names that IANA has since replaced. */
const RENAMED: Record<string, string> = {
  'Africa/Asmera': 'Africa/Asmara',
  'America/Godthab': 'America/Nuuk',
  'Asia/Calcutta': 'Asia/Kolkata',
  'Asia/Katmandu': 'Asia/Kathmandu',
  'Asia/Rangoon': 'Asia/Yangon',
  'Asia/Saigon': 'Asia/Ho_Chi_Minh',
  'Atlantic/Faeroe': 'Atlantic/Faroe',
  'Europe/Kiev': 'Europe/Kyiv',
  'Pacific/Enderbury': 'Pacific/Kanton',
  'Pacific/Ponape': 'Pacific/Pohnpei',
  'Pacific/Truk': 'Pacific/Chuuk',
};

/** What people most often mean by an abbreviation. These are only ever suggested. */
const ABBREVIATED: Record<string, string> = {
  'America/New_York': 'et est edt eastern',
  'America/Chicago': 'ct cst cdt central',
  'America/Denver': 'mt mst mdt mountain',
  'America/Los_Angeles': 'pt pst pdt pacific',
  'Asia/Kolkata': 'ist',
  'Asia/Jerusalem': 'ist idt',
  'Asia/Shanghai': 'cst',
  'Asia/Tokyo': 'jst',
  'Australia/Sydney': 'aest aedt',
  'Europe/Athens': 'eet eest',
  'Europe/Dublin': 'ist',
  'Europe/London': 'bst',
  'Europe/Paris': 'cet cest',
};

export function currentName(zone: string): string {
  return RENAMED[zone] ?? zone;
}

export const ZONES = [...new Set([...Intl.supportedValuesOf('timeZone').map(currentName), 'UTC'])].sort();

/** A name without case, accents or punctuation, so that "São Paulo" and "Sao_Paulo" are the same. */
export function plain(name: string): string {
  return foldedWords(name.replaceAll(/['\u2019]/g, '')).join(' ');
}

/** Accepts an IANA name, an alias of one, or a fixed offset such as UTC+5:30. */
export function knownZone(name: string): string | undefined {
  const [, sign, hours = '', minutes = '00'] = OFFSET.exec(name.trim()) ?? [];
  if (sign) return `${sign}${hours.padStart(2, '0')}:${minutes}`;
  // zoneOf would take a whole timestamp for its zone.
  if (name.includes(':')) return undefined;
  return ifPossible(() => zoneOf(name.trim().normalize('NFD').replaceAll(/\p{M}/gu, '').replaceAll(' ', '_')));
}

export function zoneNamed(name: string): string {
  const zone = knownZone(name);
  if (zone) return zone;
  throw withSuggestions(`"${name}" does not name one time zone.`, zonesLike(name));
}

export function zonesLike(name: string): string[] {
  const meant = Object.keys(ABBREVIATED).filter((zone) => ABBREVIATED[zone]?.split(' ').includes(plain(name)));
  if (meant.length > 0) return meant;
  const score = scorerFor(name.replace(/^.*\/(?=.)/, ''));
  return ZONES.map((zone) => ({ zone, likeness: score(zone) }))
    .filter(({ likeness }) => likeness >= 0.6)
    .sort((first, second) => second.likeness - first.likeness)
    .slice(0, 5)
    .map(({ zone }) => zone);
}

export function withSuggestions(problem: string, zones: string[]): Failure {
  const advice = 'Give an IANA name as the timezone, such as Europe/Oslo; time_list_timezones has them all.';
  return usageFailure(problem, zones.length > 0 ? `Suggestions: ${zones.join(', ')}. ${advice}` : advice);
}
