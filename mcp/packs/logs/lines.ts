import { stripVTControlCharacters } from 'node:util';
import { parseObject } from '../../../lib/system/fields.ts';
import type { OffsetAt } from './zone.ts';

export const LEVELS = ['debug', 'info', 'warning', 'error'] as const;
export type Level = (typeof LEVELS)[number];

const MOST_CHARACTERS = 2000;
const WORDS: [Level, RegExp][] = [
  ['error', /^(err(or)?|fatal|crit(ical)?|panic|severe|\u274c|[56]0)$/i],
  ['warning', /^(warn(ing)?|\u26a0|40)$/i],
  ['info', /^(info|notice|\u2705|30)$/i],
  ['debug', /^(debug|trace|\ud83d\udec8|[12]0)$/i],
];
const NAMES = 'ERROR|ERR|FATAL|CRITICAL|CRIT|PANIC|SEVERE|WARNING|WARN|INFO|NOTICE|DEBUG|TRACE';
const SHOUTED = new RegExp(`\\b(${NAMES})\\b|(❌|⚠|✅|🛈)`, 'u');
/** In lower case a word counts only where a level usually stands, so that "no error found" has no level. */
const MARKED = new RegExp(`(?:\\[|\\blevel="?)(${NAMES})\\b|(?:^|[\\d:Z\\]] )(${NAMES})[:[]`, 'i');
const STAMP = /(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(Z|UTC|[+-]\d\d:?\d\d)?/;

export interface Line {
  /** Milliseconds since 1970. */
  at: number | undefined;
  level: Level | undefined;
  text: string;
}

export function levelOf(word: string): Level | undefined {
  return WORDS.find(([, spellings]) => spellings.test(word.trim()))?.[0];
}

/** Parses a line's time and level. A time without a zone is read on the workspace's clock. */
export function readLine(raw: string, offsetAt: OffsetAt): Line {
  const whole = raw.replace(/^\ufeff/, '').trimEnd();
  const plain = stripVTControlCharacters(whole.slice(0, MOST_CHARACTERS));
  const text = whole.length > MOST_CHARACTERS ? `${plain.toWellFormed()}…` : plain;
  // Most lines are not JSON, and a failed parse for each would be slow.
  const json = whole.startsWith('{') ? parseObject(whole) : undefined;
  const { level, severity = level, ts, time = ts, timestamp = time } = json ?? {};
  const marks = [SHOUTED, MARKED].flatMap((mark) => [mark.exec(text) ?? []].filter((found) => 'index' in found));
  const [first] = marks.sort((a, b) => a.index - b.index);
  const stated = typeof severity === 'string' || typeof severity === 'number' ? levelOf(String(severity)) : undefined;
  // A numeric time may be in seconds or in milliseconds.
  const at =
    typeof timestamp === 'number' && timestamp > 1e9 && timestamp < 1e13
      ? timestamp * (timestamp < 1e11 ? 1000 : 1)
      : timeIn(typeof timestamp === 'string' ? timestamp : text.slice(0, 80), offsetAt);
  return { at, level: stated ?? (first && levelOf(first[1] ?? first[2] ?? '')), text };
}

function timeIn(text: string, offsetAt: OffsetAt): number | undefined {
  const [, year, month, day, time, fraction = '0', zone] = STAMP.exec(text) ?? [];
  if (!year) return undefined;
  const clockTime = `${year}-${month}-${day}T${time}`;
  return Date.parse(`${clockTime}.${fraction}${zone?.replace('UTC', 'Z') ?? offsetAt(clockTime)}`) || undefined;
}
