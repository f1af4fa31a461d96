import { dropVoidClaims } from '../conversations/claims.ts';
import type { WarmBridge } from '../runs/bridges.ts';
import { openQueue } from '../runs/queue.ts';
import type { Launch, Run } from '../runs/run.ts';
import { withEngineOf, withLentVariables } from '../runs/variables.ts';
import type { WorkerOptions } from '../runs/worker-types.ts';
import { Worker } from '../runs/worker.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { note, unattended, warn } from '../system/dialog.ts';
import { localTime } from '../system/wording.ts';
import { CLIENTS } from './clients.ts';
import type { Lease } from './pool/pool.ts';
import { type Acquire, RunBridges, type SessionHost } from './run-bridges.ts';
import { withOpenWorktree } from './worktrees.ts';

const DEFAULT_PARALLEL = 4;
const REPEAT_TROUBLE_MS = 10 * 60_000;

export interface Automation {
  /** The caller starts it. */
  worker: Worker;
  /** Opens and holds a launch's session now, while the user is there to answer its questions and see its failures. */
  warmUp(launch: Launch): Promise<WarmBridge>;
}

interface WorkerRole extends Omit<WorkerOptions, 'parallel'> {
  /** Gives each run its variables. Default: the caller's, with the launch's engine. */
  withVariables?: typeof withEngineOf;
}

/** A worker for the current caller, which takes its sessions from `host` and logs each run's end. */
export function prepareWorker(
  host: SessionHost,
  { parallel = DEFAULT_PARALLEL }: Settings,
  cleanup: Cleanup,
  { withVariables = withEngineOf, ...role }: WorkerRole = { adopts: () => false },
): Automation {
  const attended = new Set<Launch>();
  const acquire: Acquire = (launch, lease) => {
    const borrow = (): Promise<Lease> => acquireFor(launch, host, lease);
    const open = (): Promise<Lease> => withLentVariables(launch, borrow) ?? withVariables(launch, borrow);
    return attended.has(launch) ? open() : unattended(open);
  };
  const executeTask: WorkerOptions['executeTask'] = async (...given) =>
    (await import('../tasks/execute.ts')).executeTaskRun(...given);
  const worker = new Worker(openQueue(cleanup), new RunBridges(host, acquire), { parallel, executeTask, ...role });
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
    warmUp(launch) {
      attended.add(launch);
      worker.bridges.hold(launch);
      return worker.bridges.use(launch, (warm) => Promise.resolve(warm)).finally(() => attended.delete(launch));
    },
  };
}

async function acquireFor(launch: Launch, { sessions }: SessionHost, lease: Cleanup): Promise<Lease> {
  // An agent that makes a trigger starts a service only if this run is in one.
  const settings = { ...launch.settings, service: sessions.outlivesCommands };
  const client = launch.request.copy ? CLIENTS.task : CLIENTS.runs;
  return sessions.acquire({ settings, request: await withOpenWorktree(launch) }, client, lease);
}

function summaryOf({ id, title, state, error, declined = [], startedAt, endedAt = 0 }: Run): string {
  const took = startedAt === undefined ? '' : ` in ${((endedAt - startedAt) / 1000).toFixed(1)} s`;
  return [`Run ${id} (${title}): ${state}${took}.`, error, ...declined.map((what) => `Declined: ${what}`)]
    .filter(Boolean)
    .join(' ');
}
