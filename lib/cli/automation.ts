import { packNames } from '../../mcp/packs/registry.ts';
import { TurnClient } from '../bridge/turn-client.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { dropVoidClaims } from '../conversations/claims.ts';
import { BridgePool, type WarmBridge } from '../runs/bridge-pool.ts';
import { Queue } from '../runs/queue.ts';
import type { Launch, Run } from '../runs/run.ts';
import { Worker, type WorkerOptions } from '../runs/worker.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { launchIn } from '../session/launch.ts';
import { withOpenWorktree } from '../session/reopen-worktree.ts';
import { openSession, requestOf } from '../session/session.ts';
import type { Invocation, Settings } from '../settings/table.ts';
import { Store } from '../store/database.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { note, warn, unattended } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { localTime } from './output.ts';

const DEFAULT_PARALLEL = 4;
const IDLE_MS = 10 * 60_000;
const REPEAT_TROUBLE_MS = 10 * 60_000;

/** The workspace and settings of a command line, in a form that a run can carry to another process. */
export async function launchOf(invocation: Pick<Invocation, 'options' | 'rest'>): Promise<Launch> {
  const asked = requestOf(invocation.options);
  const target = await selectWorkspace(asked);
  // A managed target leaves these out, as it remembers them once it is opened. This one has not been.
  const request = { ...target.request, ...(target.abilities.takesContainerSettings && { container: asked.container }) };
  return launchIn({ ...target, request }, invocation);
}

/** Monitor and trigger runs may schedule themselves. */
export function withScheduler(launch: Launch): Launch {
  const { tools = [] } = launch.settings as Settings;
  return { ...launch, settings: { ...launch.settings, tools: packNames([...tools, 'scheduler']) } };
}

export function openQueue(cleanup: Cleanup): Queue {
  const store = new Store();
  cleanup.add(() => store.close());
  return new Queue(store);
}

export interface Automation {
  /** Not started yet. */
  worker: Worker;
  /** Opens a launch's bridge now, while the user is there to answer its questions and see its failures. */
  warmUp(launch: Launch): Promise<void>;
}

/** A worker for this process, which logs each run's end. */
export function prepareWorker(
  options: Invocation['options'],
  adopts: WorkerOptions['adopts'],
  cleanup: Cleanup,
): Automation {
  const parallel = Number(options.parallel ?? DEFAULT_PARALLEL);
  if (!Number.isInteger(parallel) || parallel < 1 || parallel > 256)
    throw usageFailure('--parallel must be a number from 1 to 256.');
  const attended = new Set<Launch>();
  const open = (launch: Launch, scope: Cleanup): Promise<WarmBridge> =>
    attended.has(launch) ? openLaunch(launch, scope) : unattended(() => openLaunch(launch, scope));
  const worker = new Worker(openQueue(cleanup), new BridgePool(open, IDLE_MS), { parallel, adopts });
  cleanup.add(() => worker.close());
  // Each kill leaves some, and nothing else would come back to a run's conversation. They only take up room.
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
  const request = await withOpenWorktree(launch);
  const options = launch.settings as Settings;
  const codexArgs = sortCodexArguments(options['codex-arg'] ?? []);
  const model = codexArgs.model ?? options.model;
  if (model) codexArgs.configArgs.push(`--config=model=${JSON.stringify(model)}`);
  const { bridge, hostCodex } = await openSession(options, codexArgs, { kind: 'automation', request }, cleanup);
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
