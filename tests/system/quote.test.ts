import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { assignments, quote, quoteCommand } from '../../lib/system/quote.ts';
import { manyTexts, POSIX_SHELLS, printed, printVariables, RUNS, testWith } from './shells.ts';

describe.each(POSIX_SHELLS)('in %s', (shell) => {
  const evaluate = (script) => printed(execFileSync(shell, ['-c', script], { argv0: 'sh', encoding: 'utf8' }));

  testWith(shell)('any text is one word', () => {
    const survives = (texts) => {
      expect(evaluate(quoteCommand(['printf', '%s\\0', ...texts]))).toEqual(texts);
    };
    fc.assert(fc.property(manyTexts, survives), RUNS);
  });

  testWith(shell)('any text survives as a variable', () => {
    const survives = (texts) => {
      const { variables, text } = printVariables(texts);
      expect(evaluate(assignments(variables) + text)).toEqual(texts);
    };
    fc.assert(fc.property(manyTexts, survives), RUNS);
  });
});

test('a plain word stays readable, and one that would be an assignment does not', () => {
  expect(quoteCommand(['A=1', '/usr/bin/git', '--no-pager', ''])).toBe("'A=1' /usr/bin/git --no-pager ''");
});

test('NUL is refused, since a shell would cut the word there', () => {
  expect(() => quote('a\0b')).toThrow('NUL');
});

test.each(['', '1a', 'a-b', 'a b', 'a;b', 'a\n', 'é'])('%j is refused as a variable name', (name) => {
  expect(() => assignments({ [name]: 'x' })).toThrow('Not a shell variable name');
});
