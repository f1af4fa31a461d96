import { runSavedMonitors } from '../monitor/monitors.ts';
import type { RunOrigin } from '../runs/ownership.ts';
import { isConversationLane } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { poll } from '../system/poll.ts';
import { Tasks } from '../tasks/tasks.ts';
import { liveService } from '../triggers/presence.ts';
import { startScheduler } from '../triggers/scheduler.ts';
import type { RunNews } from './desktop.ts';

const STANDBY_POLL_MS = 1000;

/** Whether the service takes a dead worker's run. A gateway's is left, unless other runs may share its lane. */
export function serviceAdopts({ cause, lane }: Pick<RunOrigin, 'cause' | 'lane'>): boolean {
  return cause !== 'gateway' || (lane !== null && !isConversationLane(lane));
}

/** Tells of each run that has ended and will not be repeated, and of each task that asks. A gateway tells its client. */
export function reportNews(worker: Worker, onNews: (news: RunNews) => void): void {
  const newsOf = (run: Run): RunNews => {
    const id = run.launch.request.copy?.source.id;
    return { run, task: new Tasks(worker.queue.store).where('id = ?', id)[0] };
  };
  worker.on('ended', (run) => run.cause !== 'gateway' && !worker.queue.retryOf(run) && onNews(newsOf(run)));
  worker.on('asked', (run) => onNews(newsOf(run)));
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
