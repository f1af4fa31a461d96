import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';

const SLOW = { timeout: 240_000 };

function peakMegabytes(pid) {
  return Number(/VmHWM:\s+(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1000;
}

async function bulkTurn(prepare, steps) {
  const host = makeHost();
  const { args, sh } = await containerWorkspace();
  sh(prepare);
  const bridge = await startBridge(host, [...args, ...fixture(host, steps)]);
  const threadId = await bridge.startThread();
  await bridge.startTurn(threadId);
  const answer = await bridge.answer(threadId, SLOW);
  // The bytes pass through the service, and not through the command.
  const megabytes = peakMegabytes(host.services()[0].pid);
  console.info(`Peak memory: ${Math.round(megabytes)} MB`);
  return { answer, megabytes };
}

describeWithDocker('the service stays under 300 MB', () => {
  it('while a command prints 400 MB', async () => {
    const steps = [
      { run: 'yes "a line of output" | head -c 400000000; echo; echo the end', expect: 'the end' },
      { say: 'done' },
    ];
    expect((await bulkTurn(':', steps)).megabytes).toBeLessThan(300);
  });

  it('while a 50 MB file is read and written', async () => {
    const patch = ['*** Begin Patch', '*** Update File: big', '@@', '-first', '+patched', '*** End Patch'];
    const prepare =
      '{ echo first; head -c 37500000 /dev/urandom | base64 -w 999; } >big; tail -n +2 big | md5sum >before';
    const { answer, megabytes } = await bulkTurn(prepare, [
      { patch },
      { run: 'tail -n +2 big | md5sum -c before; head -n 1 big' },
    ]);
    expect(answer).toBe('-: OK\npatched');
    expect(megabytes).toBeLessThan(300);
  });
});
