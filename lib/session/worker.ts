import { TurnClient } from '../bridge/turn-client.ts';
import { dropVoidClaims } from '../conversations/claims.ts';
import { BridgePool, type WarmBridge } from '../runs/bridge-pool.ts';
import { openQueue } from '../runs/queue.ts';
import type { Launch, Run } from '../runs/run.ts';
import { Worker, type WorkerOptions } from '../runs/worker.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { note, unattended, warn } from '../system/dialog.ts';
import { localTime } from '../system/wording.ts';
import { CLIENTS } from './clients.ts';
import { openSession } from './session.ts';
import { withOpenWorktree } from './worktrees.ts';

const DEFAULT_PARALLEL = 4;
const IDLE_MS = 10 * 60_000;
const REPEAT_TROUBLE_MS = 10 * 60_000;

export interface Automation {
  /** The caller starts it. */
  worker: Worker;
  /** Opens a launch's session now, while the user is there to answer its questions and see its failures. */
  warmUp(launch: Launch): Promise<void>;
}

/** A worker for this process, which logs each run's end. */
export function prepareWorker(
  { parallel = DEFAULT_PARALLEL }: Settings,
  adopts: WorkerOptions['adopts'],
  cleanup: Cleanup,
): Automation {
  const attended = new Set<Launch>();
  const open = (launch: Launch, scope: Cleanup): Promise<WarmBridge> =>
    attended.has(launch) ? openLaunch(launch, scope) : unattended(() => openLaunch(launch, scope));
  const worker = new Worker(openQueue(cleanup), new BridgePool(open, IDLE_MS), { parallel, adopts });
  cleanup.add(() => worker.close());
  // Each kill leaves stale claims, which nothing else would remove. They only take up room, so a failure is harmless.
  dropVoidClaims().catch(() => undefined);
  worker.on('ended', (run) => {
    if (run.state === 'succeeded') return note(summaryOf(run));
    warn(summaryOf(run));
    const retry = worker.queue.retryOf(run);
    if (retry?.outages) note(`Run ${retry.id} repeats it at ${localTime(retry.notBefore)}, and uses up no try.`);
  });
  worker.on('postponed', (run) => warn(`Run ${run.id} (${run.title}) waits: ${run.error}`));
  // The worker tries again every second, and its log may be on the disk that is full.
  const mentioned = new Set<string>();
  worker.on('trouble', (message) => {
    if (mentioned.has(message)) return;
    mentioned.add(message);
    setTimeout(() => mentioned.delete(message), REPEAT_TROUBLE_MS).unref();
    warn(`Cannot use the queue: ${message}`);
  });
  return {
    worker,
    async warmUp(launch) {
      attended.add(launch);
      await worker.pool.use(launch, () => Promise.resolve()).finally(() => attended.delete(launch));
    },
  };
}

async function openLaunch(launch: Launch, cleanup: Cleanup): Promise<WarmBridge> {
  const spec = { settings: launch.settings, request: await withOpenWorktree(launch) };
  const { bridge, hostCodex } = await openSession(spec, CLIENTS.runs, cleanup);
  const client = await TurnClient.connect(bridge, hostCodex.version);
  cleanup.add(() => client.close());
  return { bridge, client };
}

function summaryOf({ id, title, state, error, declined = [], startedAt, endedAt = 0 }: Run): string {
  const took = startedAt === undefined ? '' : ` in ${((endedAt - startedAt) / 1000).toFixed(1)} s`;
  return [`Run ${id} (${title}): ${state}${took}.`, error, ...declined.map((what) => `Declined: ${what}`)]
    .filter(Boolean)
    .join(' ');
}
