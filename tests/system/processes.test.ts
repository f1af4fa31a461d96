import { once } from 'node:events';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findOnPath, finish, keepTail, run, start } from '../../lib/system/processes.ts';
import { makeHost } from '../support/host.ts';

function startShell(script) {
  const running = start('sh', ['-c', script]);
  onTestFinished(() => running.stop());
  return running;
}

test('run gives the status and both outputs, with stdin closed', async () => {
  const outcome = await run('sh', ['-c', 'cat; echo out; echo err >&2; exit 3']);
  expect(outcome).toEqual({ status: 3, stdout: 'out\n', stderr: 'err\n' });
});

test('a character split between two writes stays whole', async () => {
  const { stdout } = await run('sh', ['-c', String.raw`printf '\303'; sleep 0.1; printf '\251'`]);
  expect(stdout).toBe('é');
});

test('death by signal N is status 128 + N', async () => {
  expect((await run('sh', ['-c', 'kill -TERM $$'])).status).toBe(143);
});

test('a program that is not there is named', async () => {
  await expect(run('no-such-program', [])).rejects.toMatchObject({
    code: 'cannot-start',
    fix: expect.stringContaining('no-such-program'),
  });
});

test('past the time limit, the process is stopped', async () => {
  const running = startShell('exec sleep 600');
  await expect(finish(running, 'Sleep', 50)).rejects.toMatchObject({
    code: 'timeout',
    message: 'Sleep did not finish within 0.05 s.',
  });
  expect(await running.exited).toBe(143);
});

test('past the time limit, a child that it left behind no longer holds our pipes', async () => {
  const running = startShell('sleep 600 & echo $!; wait');
  const child = Number(String(await once(running.stdout, 'data')));
  onTestFinished(() => void process.kill(child));
  await expect(finish(running, 'It', 50)).rejects.toMatchObject({ code: 'timeout' });
  expect([running.stdout.destroyed, running.stderr.destroyed]).toEqual([true, true]);
});

test('output may reach 64 MiB, counting both streams', async () => {
  const print = (stderrBytes) =>
    run('sh', ['-c', `head -c ${2 ** 26 - 1} /dev/zero; head -c ${stderrBytes} /dev/zero >&2`]);
  expect((await print(1)).stdout.length).toBe(2 ** 26 - 1);
  await expect(print(2)).rejects.toMatchObject({ code: 'too-much-output' });
});

test('past the output limit, the process is stopped', async () => {
  const running = startShell('exec cat /dev/zero');
  await expect(finish(running, 'It', 60_000)).rejects.toMatchObject({ message: 'It printed more than 64 MiB.' });
  expect(await running.exited).not.toBe(0);
});

test('stop kills a process that ignores the polite request', async () => {
  const running = startShell('trap "" TERM; echo ready; exec sleep 600');
  await once(running.stdout, 'data');
  running.stop();
  expect(await running.exited).toBe(137);
});

test('keepTail keeps only the end', async () => {
  const running = startShell('seq 100000 >&2');
  const tail = keepTail(running.stderr);
  await once(running.stderr, 'end');
  expect(tail()).toMatch(/\n99999\n100000$/);
  expect(tail().length).toBeLessThanOrEqual(2000);
});

test('findOnPath passes over relative entries, folders and files that cannot run', () => {
  const host = makeHost();
  host.write({ 'plain/tool': '', 'folder/tool/file': '' });
  const wanted = host.write({ 'wanted/tool': '', 'relative/tool': '' }, 0o755);
  const [relative, ...absolute] = ['relative', 'plain', 'folder', 'wanted'].map((name) => path.join(host.root, name));
  vi.stubEnv('PATH', [path.relative('.', relative), ...absolute].join(':'));
  expect(findOnPath('tool')).toBe(wanted);
  expect(findOnPath('other')).toBeUndefined();
});
