import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitFrames } from '../../lib/link/engine-frames.ts';

test('frames give the same bytes wherever the chunks are cut', () => {
  const frames = fc.array(
    fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.uint8Array({ maxLength: 300, size: 'max' })),
  );
  const property = fc.property(frames, fc.integer({ min: 1, max: 40 }), (sent, chunkSize) => {
    const expected = { stdout: [], stderr: [] };
    const wire = Buffer.concat(
      sent.flatMap(([stream, bytes]) => {
        expected[stream].push(...bytes);
        return [Uint8Array.of(stream === 'stdout' ? 1 : 2, 0, 0, 0, 0, 0, bytes.length >> 8, bytes.length), bytes];
      }),
    );
    const received = { stdout: [], stderr: [] };
    const feed = splitFrames((stream, bytes) => received[stream].push(...bytes));
    for (let at = 0; at < wire.length; at += chunkSize) feed(wire.subarray(at, at + chunkSize));
    expect(received).toEqual(expected);
  });
  fc.assert(property, { seed: 1 });
});
