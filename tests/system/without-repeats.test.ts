import { expect, it } from 'vitest';
import { withoutRepeats } from '../../lib/system/without-repeats.ts';

it('tells a message once for each subject, up to the limit', () => {
  const told = [];
  const tell = withoutRepeats((message) => told.push(message), 3);
  for (const call of [['a'], ['a'], ['a', 'other'], ['b'], ['c']]) tell(...call);
  expect(told).toEqual(['a', 'a', 'b']);
});
