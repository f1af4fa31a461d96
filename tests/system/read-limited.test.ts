import { PassThrough, Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { readLimited } from '../../lib/system/read-limited.ts';

const tooLarge = () => new Error('too large');

it('reads a stream that just fits', async () => {
  const stream = Readable.from([Buffer.from('ab'), Buffer.from('cd')]);
  expect(String(await readLimited(stream, 4, tooLarge))).toBe('abcd');
});

it('refuses a larger stream before its end, and destroys it unless its iterator says not to', async () => {
  const [usual, kept] = [new PassThrough(), new PassThrough()];
  for (const stream of [usual, kept]) stream.write('abcde');
  await expect(readLimited(usual, 4, tooLarge)).rejects.toThrow('too large');
  await expect(readLimited(kept.iterator({ destroyOnReturn: false }), 4, tooLarge)).rejects.toThrow('too large');
  expect([usual.destroyed, kept.destroyed]).toEqual([true, false]);
});
