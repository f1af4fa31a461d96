import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Sender } from 'ws';
import { gatherLargeFrames } from '../../lib/http/large-frames.ts';

const LARGE = 2 ** 20;
const frame = (size) => Sender.frame(Buffer.alloc(size, 'abc'), { fin: true, opcode: 1, mask: true, readOnly: true });

it('passes every byte on in order, and each large payload as one buffer, however the stream is cut', () => {
  const sizes = fc.array(fc.constantFrom(0, 1, 125, 126, 70_000, LARGE, LARGE + 7), { maxLength: 5 });
  const cuts = fc.array(fc.integer({ min: 1, max: 20 }), { maxLength: 30 });
  fc.assert(
    fc.property(sizes, cuts, (sent, small) => {
      const bytes = Buffer.concat(sent.flatMap(frame));
      const passed = [];
      const gather = gatherLargeFrames(2 * LARGE, (part) => passed.push(part));
      const chunkSizes = [...small, 65_536];
      for (let at = 0, index = 0; at < bytes.length; index++)
        gather(bytes.subarray(at, (at += chunkSizes[index % chunkSizes.length])));
      expect(Buffer.concat(passed).equals(bytes)).toBe(true);
      expect(passed.map(({ length }) => length).filter((length) => length >= LARGE)).toEqual(
        sent.filter((size) => size >= LARGE),
      );
    }),
    { seed: 1, numRuns: 60 },
  );
});
