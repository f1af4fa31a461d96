import { expect, it } from 'vitest';
import { wholeNumber } from '../../lib/system/whole-number.ts';

it('takes both ends of the range', () => {
  expect(['0', ' 9 '].map((text) => wholeNumber(text, '--n', 0, 9))).toEqual([0, 9]);
});

it.each(['', '-1', '10', '1.5', '1e0', '0x1', '2m'])('refuses "%s"', (text) => {
  const refusal = { code: 'usage', message: `--n cannot be "${text}".`, fix: 'Give a whole number from 0 to 9.' };
  expect(() => wholeNumber(text, '--n', 0, 9)).toThrow(expect.objectContaining(refusal));
});

it('starts at 1 unless told otherwise', () => {
  expect(() => wholeNumber('0', 'An id')).toThrow(
    expect.objectContaining({ fix: 'Give a whole number of 1 or more.' }),
  );
});
