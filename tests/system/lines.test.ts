import fc from 'fast-check';
import { expect, it } from 'vitest';
import { lineSplitter, partSplitter } from '../../lib/system/lines.ts';

it('gives the same lines however the bytes are cut, and holds no more than a part', () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  const size = fc.integer({ min: 1, max: 40 });
  fc.assert(
    fc.property(lines, size, size, (sent, chunkBytes, partBytes) => {
      const received = [[]];
      const split = partSplitter(partBytes, (part, isLast) => {
        expect(part.length).toBeLessThan(partBytes + chunkBytes);
        received.at(-1).push(part);
        if (isLast) received.push([]);
      });
      const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(''));
      for (let at = 0; at < bytes.length; at += chunkBytes) split(bytes.subarray(at, at + chunkBytes));
      expect(received.map((parts) => Buffer.concat(parts).toString())).toEqual([...sent, '']);
    }),
    { seed: 1 },
  );
});

it('refuses a whole line above the limit', () => {
  expect(() => lineSplitter(2 ** 20, () => {})(Buffer.alloc(2 ** 20 + 1, 'x'))).toThrow('longer than 1 MiB');
});
