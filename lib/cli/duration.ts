import { usageFailure } from '../system/errors.ts';

const UNITS: [pattern: RegExp, ms: number][] = [
  [/^s(ec(ond)?s?)?$/, 1000],
  [/^m(in(ute)?s?)?$/, 60_000],
  [/^h(rs?|ours?)?$/, 3_600_000],
  [/^d(ays?)?$/, 86_400_000],
  [/^w(eeks?)?$/, 604_800_000],
];

/** Milliseconds from text such as `90m` or `1h 30m`. A bare number could mean anything, and is refused. */
export function durationOf(written: string, option: string, mostDays = Infinity): number {
  const text = written.trim().toLowerCase();
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?) *([a-z]+) */gy)];
  const lengths = parts.map(
    ([, count, unit = '']) => Number(count) * (UNITS.find(([is]) => is.test(unit))?.[1] ?? NaN),
  );
  const total = lengths.reduce((sum, length) => sum + length, 0);
  if (total > mostDays * 86_400_000) throw usageFailure(`${option} can be at most ${mostDays}d.`);
  if (total > 0 && parts.map(([part]) => part).join('') === text) return Math.round(total);
  throw usageFailure(
    `${option} cannot be "${written}".`,
    'Give a length with its unit, such as 30s, 90m, 1h30m or 2d.',
  );
}
