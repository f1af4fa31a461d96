import { watcherOf } from '../monitor/registry.ts';
import type { RunOrigin } from '../runs/ownership.ts';
import type { Store } from '../store/database.ts';
import { isAlive } from '../store/owners.ts';
import { hasOwnScheduler } from '../triggers/presence.ts';
import { serviceAdopts } from './service.ts';

/** Whether a trigger will fire, a monitor is saved, or a run needs the worker called `own` or a new one. */
export function hasOnDemandWork(store: Store, own: string | undefined): boolean {
  const standing = `SELECT 1 FROM triggers WHERE nextDueAt IS NOT NULL OR owesRun
    UNION ALL SELECT 1 FROM monitors WHERE savedPlan IS NOT NULL`;
  if (store.get(standing)) return true;
  const sql = `SELECT DISTINCT cause, source, lane, owner, workspaceKey, state FROM runs
    WHERE state IN ('running', 'queued') AND (state = 'running' OR isNext)`;
  return store
    .all<RunOrigin & { state: string }>(sql)
    .some(
      (run) => run.owner === own || (!isAlive(run.owner) && (run.state === 'running' || onDemandAdopts(store, run))),
    );
}

/** Ctrl-C on a monitor must stop its agent. So its runs wait for its next start, unless it is saved or one is retried. */
export function onDemandAdopts(store: Store, run: RunOrigin): boolean {
  return serviceAdopts(run) && (run.cause !== 'file' || run.owner === null || watcherOf(store, run.source).isSaved);
}

/** A monitor in the foreground has the user's whole environment, so it gets its runs and its workspace's triggers. */
export function isLeftToCommand(store: Store, { cause, source, workspaceKey }: RunOrigin, own: string): boolean {
  if (cause === 'trigger') return hasOwnScheduler(store, workspaceKey);
  const { owner } = watcherOf(store, source);
  return owner !== own && isAlive(owner);
}
