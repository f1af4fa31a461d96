import { randomBytes } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { runScript, startScript } from '../../lib/link/link.ts';
import { containersByFolder } from '../../lib/worktree/containers.ts';

/** What every engine's link must do: separate streams, a status, and clean bytes both ways with a half-close. */
export async function expectWorkingLink(link) {
  const outcome = await runScript(link, { text: 'echo out; echo err >&2; exit 7' });
  expect(outcome).toEqual({ status: 7, stdout: 'out\n', stderr: 'err\n' });

  // Ctrl-P Ctrl-Q is the engines' default way to detach.
  const bytes = Buffer.concat([Buffer.from([16, 17]), randomBytes(4 * 2 ** 20)]);
  const echo = await startScript(link, { text: 'cat; echo after the end >&2' });
  echo.stdin.end(bytes);
  const [back, last] = await Promise.all([buffer(echo.stdout), text(echo.stderr)]);
  expect([back.equals(bytes), last, await echo.exited]).toEqual([true, 'after the end\n', 0]);
}

/** The containers that were made for a folder, in every engine. */
export async function findContainersOf(folder) {
  return (await containersByFolder())(folder);
}
