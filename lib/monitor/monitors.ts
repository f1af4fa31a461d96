import type { Worker } from '../runs/worker.ts';
import type { Store } from '../store/database.ts';
import { isAlive } from '../store/owners.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { note, warn } from '../system/dialog.ts';
import { messageOf } from '../system/errors.ts';
import type { Monitor } from './monitor.ts';
import type { MonitorPlan } from './plan.ts';
import { claimMonitor, isWatched, type MonitorRow, monitorSourceOf } from './registry.ts';

const POLL_MS = 1000;

export interface MonitorStatus {
  folder: string;
  /** The `source` of the monitor's runs, such as `monitor:3`. */
  source: string;
  workspaceKey: string;
  workspace: string;
  isSaved: boolean;
  isRunning: boolean;
  queuedRuns: number;
  /** Changes that are not in a run yet, as far as a running monitor has found. */
  waitingFiles: number;
  conversationId: string | null;
  problem: string | null;
}

/** Every monitor that is saved or has run. */
export function describeMonitors(store: Store): MonitorStatus[] {
  return store.all<MonitorRow>('SELECT * FROM monitors ORDER BY folder').map((row) => {
    const { folder, waitingFiles, problem } = row;
    const source = monitorSourceOf(row);
    const { key, name } = (JSON.parse(row.plan) as MonitorPlan).launch;
    const lane = store.one<Pick<MonitorStatus, 'queuedRuns' | 'conversationId'>>(
      `SELECT count(*) AS queuedRuns, (SELECT conversationId FROM lanes WHERE name = @source) AS conversationId
       FROM runs WHERE lane = @source AND endedAt IS NULL AND startedAt IS NULL`,
      { source },
    );
    return {
      folder,
      source,
      workspaceKey: key,
      workspace: name,
      isSaved: row.savedPlan !== null,
      isRunning: isAlive(row.owner),
      waitingFiles,
      problem,
      ...lane,
    };
  });
}

export interface SavedMonitors {
  /** Whether the monitor that a run came from is running here. */
  has(source: string): boolean;
  /** Stops each monitor once its current run is over. Until then it must see which files that run writes. */
  retire(): void;
}

/** Runs the saved monitors as they are added, changed and removed. Skips a folder that is watched already. */
export function runSavedMonitors(worker: Worker, cleanup: Cleanup): SavedMonitors {
  const { store } = worker.queue;
  const running = new Map<number, { savedPlan: string | null; monitor: Monitor }>();
  let isRetired = false;
  const hasRun = (id: number): boolean => worker.own.list().some(({ source }) => source === monitorSourceOf({ id }));
  const follow = async (): Promise<void> => {
    const rows = store.all<MonitorRow>('SELECT * FROM monitors WHERE savedPlan IS NOT NULL');
    for (const [id, { savedPlan, monitor }] of running) {
      if (rows.some((row) => row.id === id && row.savedPlan === savedPlan) && (!isRetired || hasRun(id))) continue;
      running.delete(id);
      await monitor.close();
    }
    for (const row of rows) {
      if (isRetired || running.has(row.id) || isWatched(store, row)) continue;
      const { Monitor } = await import('./monitor.ts');
      const plan = JSON.parse(row.savedPlan ?? '') as MonitorPlan;
      running.set(row.id, { savedPlan: row.savedPlan, monitor: new Monitor(worker, plan, claimMonitor(store, plan)) });
      note(`Watching ${plan.folder} for ${plan.launch.name}.`);
    }
  };
  let following: Promise<void> | undefined;
  const poll = (): void => {
    following ??= follow()
      .catch((error: unknown) => warn(`Cannot start the saved monitors: ${messageOf(error)}`))
      .finally(() => (following = undefined));
  };
  const timer = setInterval(poll, POLL_MS);
  poll();
  cleanup.add(async () => {
    clearInterval(timer);
    await following;
    await Promise.all([...running.values()].map(({ monitor }) => monitor.close()));
  });
  return {
    has: (source) => [...running.keys()].some((id) => monitorSourceOf({ id }) === source),
    retire: () => void (isRetired = true),
  };
}
