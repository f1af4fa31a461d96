import { setTimeout as sleep } from 'node:timers/promises';
import { runSavedMonitors } from '../monitor/monitors.ts';
import { isConversationLane } from '../runs/queue.ts';
import type { Origin, Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { liveService } from '../triggers/presence.ts';
import { startScheduler } from '../triggers/scheduler.ts';

const STANDBY_POLL_MS = 1000;

/** A dead gateway's runs are left for the next one, unless a trigger's or a monitor's may be waiting behind them. */
export function serviceAdopts({ cause, lane }: Origin): boolean {
  return cause !== 'gateway' || (lane !== null && !isConversationLane(lane));
}

/** Settles once this process is the service. While another one is, it stands by, to take over when that one ends. */
export async function becomeService(worker: Worker, cleanup: Cleanup, onStandBy: (pid: number) => void): Promise<void> {
  const { store } = worker.queue;
  const stopping = new AbortController();
  cleanup.add(() => stopping.abort());
  const claim = (): ReturnType<typeof liveService> =>
    store.transaction(() => liveService(store) ?? void startScheduler(worker, cleanup));
  const other = claim();
  if (other) {
    onStandBy(other.pid);
    do await sleep(STANDBY_POLL_MS, undefined, { signal: stopping.signal });
    while (liveService(store) ?? claim());
  }
  worker.start();
  runSavedMonitors(worker, cleanup);
}
