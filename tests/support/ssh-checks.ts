import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { runScript, startScript } from '../../lib/link/link.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** What every caller relies on from the streams of an SSH link. */
export async function expectSoundStreams(link) {
  const outcomes = await Promise.all(
    [0, 7, 255].map((n) => runScript(link, { text: `echo out; echo é >&2; exit ${n}` })),
  );
  expect(outcomes).toEqual([0, 7, 255].map((status) => ({ status, stdout: 'out\n', stderr: 'é\n' })));

  const bytes = randomBytes(12 * 2 ** 20);
  const echo = await startScript(link, { text: 'cat; printf after' });
  let isSent = false;
  echo.stdin.end(bytes, () => (isSent = true));
  await setTimeout(300);
  expect(echo.stdout.readableLength).toBeLessThan(2 ** 20);
  expect(sha256(await buffer(echo.stdout))).toBe(sha256(Buffer.concat([bytes, Buffer.from('after')])));
  expect([await echo.exited, isSent]).toEqual([0, true]);

  const stopped = await startCat(link);
  stopped.stop();
  await Promise.all([stopped.exited, buffer(stopped.stdout)]);
  expect((await runScript(link, { text: 'echo still here' })).stdout).toBe('still here\n');
}

/** A command that is known to be running, and waits for input. */
export async function startCat(link) {
  const running = await startScript(link, { text: 'echo ready; exec cat' });
  await once(running.stdout, 'data');
  return running;
}

/** The command lines of host processes that were started with this host's home. */
export function processesOf(host) {
  return readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid))
    .flatMap((pid) => {
      try {
        const isOurs = readFileSync(`/proc/${pid}/environ`, 'utf8').includes(host.root);
        return isOurs ? [readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ')] : [];
      } catch {
        return [];
      }
    });
}
