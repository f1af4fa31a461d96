import { utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withLock } from '../../lib/store/lock.ts';
import { makeHost, ROOT } from '../support/host.ts';

test('lets one in at a time, and lets go after a failure', async () => {
  const file = `${makeHost().root}/new/folder/job`;
  const events = [];
  const work = async (hasWaited) => {
    events.push(hasWaited);
    await sleep(100);
    events.push('out');
    throw new Error('failed');
  };
  await Promise.allSettled([withLock(file, work), withLock(file, work)]);
  expect(events.filter((_event, index) => index % 2)).toEqual(['out', 'out']);
  expect(await withLock(file, async (hasWaited) => hasWaited)).toBe(false);
});

test('is not taken from other work of the same process, however stale it looks', async () => {
  const file = `${makeHost().root}/job`;
  await withLock(file, async () => {
    utimesSync(`${file}.lock`, 0, 0);
    await expect(withLock(file, () => {}, { timeoutMs: 100 })).rejects.toMatchObject({ code: 'timeout' });
  });
});

test("says that it waits, gives up in time, and outlives a holder's SIGKILL", async () => {
  const host = makeHost();
  const file = `${host.root}/job`;
  const hold = `require('proper-lockfile').lockSync(process.argv[1], { realpath: false, update: 1000 });
    console.log('held'); setInterval(() => {}, 1000);`;
  const holder = host.startProgram(process.execPath, ['-e', hold, file], { cwd: ROOT });
  await vi.waitUntil(() => holder.output.stdout, 30_000);
  await expect(withLock(file, async () => {}, { timeoutMs: 100 })).rejects.toMatchObject({ code: 'timeout' });
  holder.child.kill('SIGKILL');
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  expect(await withLock(file, async (hasWaited) => hasWaited, { activity: 'testing' })).toBe(true);
  expect(stderr).toHaveBeenCalledExactlyOnceWith(
    expect.stringContaining('Waiting for another command or task, which is testing'),
  );
});
