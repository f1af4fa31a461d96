import { expect, it } from 'vitest';
import { firstFew, sizeText } from '../../lib/system/wording.ts';

it('gives a size in the unit that fits', () => {
  expect([0, 1, 3.2e6, 1.26e9].map(sizeText)).toEqual(['0 kB', '1 kB', '3 MB', '1.3 GB']);
});

it('counts the items that it leaves out', () => {
  expect(firstFew(['a', 'b'], 2)).toEqual(['a', 'b']);
  expect(firstFew(['a', 'b', 'c', 'd'], 2)).toEqual(['a', 'b', 'and 2 more']);
});
