import { leaseHolders } from '../runtimes/managed/leases.ts';
import type { Store } from '../store/database.ts';
import { isAlive } from '../store/owners.ts';
import { taskKey } from '../workspace/keys.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';
import { KEPT_DAYS } from './task.ts';

/** The ids of the tasks whose machine is to be stopped or removed, or that are to be forgotten. No session has them open. */
export function untidyTasks(store: Store, now = Date.now()): string[] {
  const sql = `SELECT id FROM tasks WHERE tidyAt <= ?
    AND (machine = 'up' OR (closedAt IS NOT NULL AND (machine != 'none' OR closedAt < ?)))
    AND NOT EXISTS (SELECT 1 FROM runs INDEXED BY unfinishedRuns WHERE lane = 'task:' || tasks.id AND endedAt IS NULL)`;
  const ids = store.all<{ id: string }>(sql, now, now - KEPT_DAYS * 86_400_000).map(({ id }) => id);
  return ids.filter((id) => leaseHolders({ stateFolder: workspaceStateFolder(taskKey(id)) }).length === 0);
}

/** Whether a task has a turn to run that no living process has taken. */
export function hasOrphanedTurn(store: Store): boolean {
  const sql = "SELECT DISTINCT owner FROM runs WHERE state IN ('queued', 'running') AND cause = 'task'";
  const owners = store.all<{ owner: string | null }>(sql);
  return owners.length > 0 && !owners.some(({ owner }) => isAlive(owner));
}
