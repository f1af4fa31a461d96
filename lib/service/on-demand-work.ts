import { isWatched, monitorOf } from '../monitor/registry.ts';
import { hasWorker, type OwnRuns, type RunOrigin } from '../runs/ownership.ts';
import type { Store } from '../store/database.ts';
import { hasOwnScheduler } from '../triggers/presence.ts';
import { serviceAdopts } from './service.ts';

/** Whether a trigger will fire, a monitor is saved, or a run is one of `own` or needs a worker. */
export function hasOnDemandWork(store: Store, own: OwnRuns | undefined): boolean {
  const standing = `SELECT 1 FROM triggers WHERE nextDueAt IS NOT NULL OR owesRun
    UNION ALL SELECT 1 FROM monitors WHERE savedPlan IS NOT NULL`;
  if (store.get(standing)) return true;
  const sql = `SELECT id, cause, source, lane, owner, workspaceKey, state FROM runs
    WHERE state IN ('running', 'queued') AND (state = 'running' OR isNext)`;
  const needsWorker = (run: RunOrigin & { state: string }): boolean =>
    (run.state === 'running' || onDemandAdopts(store, run)) && !hasWorker(store, run);
  return store.all<RunOrigin & { state: string }>(sql).some((run) => own?.has(run) || needsWorker(run));
}

/** Ctrl-C on a monitor must stop its agent. So its runs wait for its next start, unless it is saved or one is retried. */
export function onDemandAdopts(store: Store, run: RunOrigin): boolean {
  if (run.cause !== 'file') return serviceAdopts(run);
  return run.owner === null || Boolean(monitorOf(store, run.source)?.savedPlan);
}

/** A monitor in the foreground has the user's whole environment, so it gets its runs and its workspace's triggers. */
export function isLeftToOthers(store: Store, { cause, source, workspaceKey }: RunOrigin): boolean {
  if (cause === 'trigger') return hasOwnScheduler(store, workspaceKey);
  const monitor = monitorOf(store, source);
  return monitor !== undefined && isWatched(store, monitor);
}
