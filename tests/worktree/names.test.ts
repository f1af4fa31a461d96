import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { areAlike, checkedName, folderName } from '../../lib/worktree/names.ts';

const PIECES = [
  'a',
  'B',
  'é',
  'e\u0301',
  '/',
  '/',
  '.',
  '-',
  '__',
  ' ',
  '@',
  '{',
  '$(x)',
  "'",
  '.lock',
  '*',
  '\n',
  ';',
];
const names = fc.array(fc.constantFrom(...PIECES), { maxLength: 5 }).map((pieces) => pieces.join(''));

function accepted(name) {
  try {
    return checkedName(name);
  } catch {
    return undefined;
  }
}

it('accepts the names that git accepts for a branch, and each is one folder', () => {
  const agrees = (typed) => {
    const name = accepted(typed);
    const isBranch = spawnSync('git', ['check-ref-format', `refs/heads/${typed}`]).status === 0;
    expect(name !== undefined).toBe(isBranch && !/^-|^@$/.test(typed));
    if (name) expect(folderName(name)).toMatch(/^[^./-][^/]*$/);
  };
  fc.assert(fc.property(names, agrees), { seed: 4, numRuns: 200 });
});

it('takes letter case and the spelling of accents for no difference', () => {
  const isAlike = (name) => areAlike(name.toUpperCase().normalize('NFD'), name) && !areAlike(name, `${name}x`);
  fc.assert(fc.property(names, isAlike), { seed: 4 });
});

it('refuses a name too long for a folder', () => {
  expect(() => checkedName('é'.repeat(101))).toThrow('at most 200 bytes');
});
