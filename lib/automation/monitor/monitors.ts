import type { Cleanup } from '../../system/cleanup.ts';
import type { Worker } from '../queue/worker.ts';
import type { Store } from '../store.ts';
import { isAlive } from '../queue/owners.ts';
import type { Launch } from '../queue/run.ts';

export interface MonitorStatus {
  folder: string;
  /** Of its runs, such as `monitor:3`. */
  source: string;
  workspaceKey: string;
  workspace: string;
  isSaved: boolean;
  isRunning: boolean;
  queuedRuns: number;
  /** Changes that are not in a run yet. */
  waitingFiles: number;
  conversationId: string | null;
  problem: string | null;
}

interface StatusRow extends Omit<MonitorStatus, 'isSaved'> {
  launch: string;
  isSaved: number;
  owner: string | null;
}

/** Every monitor that is saved or has run. */
export function describeMonitors(store: Store): MonitorStatus[] {
  const rows = store.all<StatusRow>(
    `SELECT folder, 'monitor:' || id AS source, launch, isSaved, owner, waitingFiles, problem,
       (SELECT count(*) FROM runs WHERE lane = 'monitor:' || monitors.id AND endedAt IS NULL AND state = 'queued') AS queuedRuns,
       (SELECT conversationId FROM lanes WHERE name = 'monitor:' || monitors.id) AS conversationId
     FROM monitors ORDER BY folder`,
  );
  return rows.map(({ launch, owner, isSaved, ...row }) => {
    const { key, name } = JSON.parse(launch) as Launch;
    const isRunning = owner !== null && isAlive(owner);
    return { ...row, workspaceKey: key, workspace: name, isSaved: isSaved === 1, isRunning };
  });
}

export function runSavedMonitors(_worker: Worker, _cleanup: Cleanup): void {}
