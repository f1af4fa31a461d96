import { expect, it } from 'vitest';
import { parseObject } from '../../lib/system/fields.ts';

it('gives an object, and nothing for any other text', () => {
  expect(parseObject('{"a":1}')).toEqual({ a: 1 });
  for (const text of [undefined, '', '{', 'null', '1', '"a"', '[]']) expect(parseObject(text)).toBeUndefined();
});
