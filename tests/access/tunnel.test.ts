import { PassThrough } from 'node:stream';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Tunnel } from '../../lib/access/tunnel.ts';
import { scriptedProcess } from '../support/exec-server.ts';

function frame(kind, id, body = [], length = body.length) {
  const header = Buffer.alloc(9, kind);
  header.writeUInt32BE(id, 1);
  header.writeUInt32BE(length, 5);
  return Buffer.concat([header, Buffer.from(body)]);
}

/** A tunnel with one connection, whose id is 1. The test writes the workspace's frames. */
async function scriptedTunnel(onRefused = () => {}) {
  const process = scriptedProcess();
  process.stdin.once('data', (script) => {
    process.stdin.pause();
    process.stdout.write(`\n${/tag=([\w-]+)/.exec(script)[1]}\tready\n`);
  });
  const tunnel = await Tunnel.open({ startLoader: async () => process });
  const socket = new PassThrough().on('error', () => {});
  tunnel.carry(socket, { host: undefined, port: 80 }, onRefused);
  return { tunnel, socket, say: (bytes) => process.stdout.write(bytes) };
}

it.each([
  ['a frame that is too large', frame('d', 1, [], 2 ** 31)],
  ['a frame of an unknown kind', frame('?', 1)],
  ['more room than its window', frame('r', 1, [0, 0, 0, 1])],
  ['requests whose answers it never reads', Buffer.concat(Array(110_000).fill(frame('o', 2)))],
])('ends, and tells its connections why, on %s', async (_name, bytes) => {
  const reasons = [];
  const { tunnel, socket, say } = await scriptedTunnel((reason) => reasons.push(reason));
  say(bytes);
  await tunnel.ended;
  expect([reasons, socket.destroyed]).toEqual([[expect.stringContaining('broke its protocol')], true]);
});

it('throws nothing, whatever the workspace writes', async () => {
  const body = fc.uint8Array({ maxLength: 6 });
  const frames = fc.tuple(fc.constantFrom(...'odrexp?'), fc.nat(3), body).map((parts) => frame(...parts));
  const property = fc.asyncProperty(fc.array(fc.oneof({ arbitrary: frames, weight: 5 }, body)), async (chunks) => {
    const { tunnel, socket, say } = await scriptedTunnel();
    for (const bytes of chunks) say(bytes);
    await tick();
    tunnel.close();
    await tunnel.ended;
    expect(socket.destroyed).toBe(true);
  });
  await fc.assert(property, { seed: 15, numRuns: 200 });
});
