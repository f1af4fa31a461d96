import type { WarmBridge } from '../runs/bridges.ts';
import type { Worker } from '../runs/worker.ts';
import { withDeadline } from '../system/deadline.ts';
import { warn } from '../system/dialog.ts';
import { messageOf } from '../system/errors.ts';
import type { ServedWorkspace } from './workspaces.ts';

const ANSWER_LIMIT_MS = 3000;
const KEPT_MS = { ready: 1000, unready: 5000 };

/** Whether a request could start now. `/health` needs no token, so its clients share one check and get no reason. */
export function readinessOf({ queue, bridges }: Worker, served: ServedWorkspace[]): () => Promise<boolean> {
  let latest: Promise<boolean> | undefined;
  let problem: string | undefined;

  async function check(): Promise<boolean> {
    const before = problem;
    try {
      queue.store.transaction(() => queue.get(0));
      await Promise.all(served.map(({ launch }) => bridges.check(launch, askBothSides)));
      problem = undefined;
    } catch (error) {
      problem = messageOf(error);
      if (problem !== before) warn(`The gateway is not ready: ${problem}`);
    }
    setTimeout(() => (latest = undefined), problem === undefined ? KEPT_MS.ready : KEPT_MS.unready).unref();
    return problem === undefined;
  }

  return () =>
    withDeadline((latest ??= check()), ANSWER_LIMIT_MS, () => new Error('Still starting')).catch(() => false);
}

function askBothSides({ bridge, client }: WarmBridge): Promise<unknown> {
  return Promise.all([client.call('thread/loaded/list', { limit: 1 }), bridge.remote.server.call('environment/info')]);
}
