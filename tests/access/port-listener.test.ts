import { connect } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePortNear, listenOnLoopback } from '../../lib/access/port-listener.ts';

it('takes 512 connections, and says once that it refuses more', async () => {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const port = await freePortNear(17_512);
  let [accepted, refused] = [0, 0];
  const listener = await listenOnLoopback(port, () => accepted++);
  onTestFinished(() => listener.close());
  for (let count = 1; count <= 514; count++) {
    connect(port, '127.0.0.1')
      .on('error', () => undefined)
      .on('close', () => refused++);
    await vi.waitUntil(() => accepted + refused === count, { interval: 1, timeout: 10_000 });
  }
  expect([accepted, refused]).toEqual([512, 2]);
  expect(stderr).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('takes 512 connections'));
});
