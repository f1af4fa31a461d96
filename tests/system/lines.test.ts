import fc from 'fast-check';
import { expect, it } from 'vitest';
import { lineSplitter } from '../../lib/system/lines.ts';

it('gives the same lines however the bytes are cut', () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  fc.assert(
    fc.property(lines, fc.integer({ min: 1, max: 40 }), (sent, size) => {
      const received = [];
      const split = lineSplitter(1000, (line) => received.push(line.toString()));
      const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(''));
      for (let at = 0; at < bytes.length; at += size) split(bytes.subarray(at, at + size));
      expect(received).toEqual(sent);
    }),
    { seed: 1 },
  );
});

it('refuses a line above the limit', () => {
  expect(() => lineSplitter(2 ** 20, () => {})(Buffer.alloc(2 ** 20 + 1, 'x'))).toThrow('longer than 1 MiB');
});
