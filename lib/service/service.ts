import { runSavedMonitors } from '../monitor/monitors.ts';
import type { RunOrigin } from '../runs/ownership.ts';
import { isConversationLane } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { poll } from '../system/poll.ts';
import { liveService } from '../triggers/presence.ts';
import { startScheduler } from '../triggers/scheduler.ts';

const STANDBY_POLL_MS = 1000;

/** A dead gateway's runs are left for the next gateway, unless a trigger's or monitor's run may wait behind them. */
export function serviceAdopts({ cause, lane }: Pick<RunOrigin, 'cause' | 'lane'>): boolean {
  return cause !== 'gateway' || (lane !== null && !isConversationLane(lane));
}

/** Tells of each run of a trigger or saved monitor that has ended and will not be repeated. */
export function reportEnds(worker: Worker, onEnded: (run: Run) => void): void {
  worker.on('ended', (run) => run.cause !== 'gateway' && !worker.queue.retryOf(run) && onEnded(run));
}

/**
 * Settles once `service run` is the scheduler. While another one is, this one stands by to take over. An on-demand
 * service steps down by itself.
 */
export async function becomeService(worker: Worker, cleanup: Cleanup, onStandBy: (pid: number) => void): Promise<void> {
  const { store } = worker.queue;
  const stopping = new AbortController();
  cleanup.add(() => stopping.abort());
  // Gives the other service, or starts this one's scheduler if there is none.
  const claim = (): ReturnType<typeof liveService> =>
    store.transaction(() => liveService(store) ?? void startScheduler(worker, cleanup));
  const other = claim();
  if (other) {
    onStandBy(other.pid);
    const options = { limitMs: Infinity, everyMs: STANDBY_POLL_MS, signal: stopping.signal };
    await poll(() => !(liveService(store) ?? claim()), options);
  }
  worker.start();
  runSavedMonitors(worker, cleanup);
}
