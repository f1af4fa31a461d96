import fc from 'fast-check';
import { test } from 'vitest';
import { findOnPath } from '../../lib/system/processes.ts';

export const POSIX_SHELLS = ['dash', 'bash', 'busybox'];

/** `test` for a case that needs this program. It may be skipped on a user's machine, never in CI. */
export const testWith = (program) => test.skipIf(!findOnPath(program) && !process.env.CI);

// Random code points alone would hardly ever hit what shells care about.
const SPECIAL = [
  ...'\'"`\\$!#&*?;|<>()[]{}~=%-^, \t\r\n\x01\x7f',
  ...['$(echo x)', '${HOME}', '\\n', '\\c', '\\0101', '%s', '-n', '0', '7', 'é', '\u0081', '\u0088', '\ufeff'],
];
const anyCharacter = fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }).filter((text) => text !== '\0');

/** Any text without NUL, which no shell can hold. */
export const anyText = fc.string({
  unit: fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...SPECIAL) }, anyCharacter),
});
export const manyTexts = fc.array(anyText, { minLength: 1, maxLength: 30, size: 'max' });
export const RUNS = { seed: 20_270_101, numRuns: 40 };

/** The variables `v0`, `v1`, … holding `texts`, and a script that prints each one followed by NUL. */
export function printVariables(texts) {
  const variables = Object.fromEntries(texts.map((text, index) => [`v${index}`, text]));
  const references = Object.keys(variables).map((name) => `"$${name}"`);
  return { variables, text: `printf '%s\\0' ${references.join(' ')}` };
}

export const printed = (stdout) => stdout.split('\0').slice(0, -1);
