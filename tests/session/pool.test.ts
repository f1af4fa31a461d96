import { expect, it, onTestFinished } from 'vitest';
import { CLIENTS } from '../../lib/session/clients.ts';
import { SessionPool } from '../../lib/session/pool/pool.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { makeHost } from '../support/host.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { PATIENCE } from '../support/terminal.ts';

it('keeps a session while it is lent, and closes it with all its processes once it has been idle', async () => {
  const host = makeHost();
  host.enter();
  const fixture = host.write({ 'model.json': { version: 1, repeat: true, steps: [{ say: 'ok' }] } });
  const spec = { settings: { fixture, runtime: 'local', workspace: host.root, sandbox: 'danger-full-access' } };
  const pool = new SessionPool(100);
  onTestFinished(() => pool.close());
  const [first, second] = [new Cleanup(), new Cleanup()];
  const { pooled } = await pool.acquire(spec, CLIENTS.exec, first);
  await first.run();
  expect((await pool.acquire(spec, CLIENTS.exec, second)).pooled).toBe(pooled);
  await pool.releaseIdle();
  const processes = stillRunning(childrenOf(process.pid));
  expect([pool.select().length, processes.length > 2]).toEqual([1, true]);

  await second.run();
  await expect.poll(() => [pool.sessions.size, stillRunning(processes)], PATIENCE).toEqual([0, []]);
});
