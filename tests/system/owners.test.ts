import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { isAlive, isRunning, mayBeRunning, thisOwner, thisProcess } from '../../lib/store/owners.ts';
import { birthOf } from '../../lib/system/liveness.ts';

const { pid, birth } = thisProcess();
const UNUSED_PID = 99_999_999;

it('finds this process in each stored form', () => {
  expect(thisOwner()).toBe(`${pid} ${birthOf(pid)}`);
  expect([isAlive(thisOwner()), isAlive(`${pid}\n${birth}`), isRunning({ pid, birth })]).toEqual([true, true, true]);
});

it('takes no owner for alive that lacks its birth, or whose id was reused', () => {
  const owners = [`${UNUSED_PID} undefined`, `${pid} undefined`, `${pid}\n`, `${pid} long ago`, '', null, undefined];
  expect(owners.filter(isAlive)).toEqual([]);
  expect([isRunning({ pid }), isRunning({ pid: UNUSED_PID })]).toEqual([false, false]);
});

it('goes by the id only for a record without a birth', () => {
  const records = [{ pid }, { pid, birth: '' }, { pid, birth }, { pid, birth: 'long ago' }, { pid: UNUSED_PID }];
  expect(records.map(mayBeRunning)).toEqual([true, true, true, false, false]);
});

it('sees a process end', async () => {
  const child = spawn('cat');
  const record = { pid: child.pid, birth: birthOf(child.pid) };
  const before = isRunning(record);
  child.stdin.end();
  await once(child, 'exit');
  expect([before, isRunning(record)]).toEqual([true, false]);
});

it('names no owner where the system gives no birth', async () => {
  vi.resetModules();
  vi.doMock('../../lib/system/liveness.ts', () => ({ birthOf: () => undefined }));
  onTestFinished(() => vi.doUnmock('../../lib/system/liveness.ts'));
  expect((await import('../../lib/store/owners.ts')).thisOwner).toThrow('Cannot read when this process started.');
});
