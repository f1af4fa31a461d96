import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startExec } from '../../lib/link/engine-exec.ts';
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

test.each([
  ['a wrong header', 'plain text', () => {}],
  ['a reader that throws', '\x01\0\0\0\0\0\0\x01{', (bytes) => JSON.parse(bytes)],
])('%s ends only that command', async (_name, output, read) => {
  const connection = new PassThrough();
  const api = { call: async () => ({ Id: 'exec' }), upgrade: async () => connection };
  const { stdout, exited } = await startExec(api, 'container', ['true'], undefined);
  await once(stdout.on('data', read), 'resume');
  connection.write(output);
  await expect(exited).rejects.toMatchObject({ code: 'engine-stream' });
});
