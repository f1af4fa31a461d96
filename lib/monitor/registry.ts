import type { Queue } from '../runs/queue.ts';
import type { Store } from '../store/database.ts';
import { isAlive, thisOwner } from '../store/owners.ts';
import { Failure } from '../system/errors.ts';
import type { Plan } from './plan.ts';

export interface MonitorRow {
  id: number;
  folder: string;
  plan: string;
  savedPlan: string | null;
  owner: string | null;
  scannedGlobs: string | null;
  chosenAt: number;
  spells: string;
  waitingFiles: number;
  problem: string | null;
}

/** Names both a monitor's runs and their lane. */
export function sourceOf({ id }: Pick<MonitorRow, 'id'>): string {
  return `monitor:${id}`;
}

export function isWatched({ owner }: MonitorRow): boolean {
  return owner !== null && isAlive(owner);
}

export function findMonitor(store: Store, folder: string): MonitorRow | undefined {
  return store.get<MonitorRow>('SELECT * FROM monitors WHERE folder = ?', folder);
}

export function refuseIfWatched(store: Store, folder: string): void {
  const row = findMonitor(store, folder);
  if (!row || !isWatched(row)) return;
  throw new Failure('already-watched', `Process ${Number.parseInt(row.owner ?? '')} is watching ${folder} already.`, {
    fix: 'Stop that one first. If it is the service, change the monitor with `monitor --save` or end it with `monitor remove`.',
  });
}

/** Makes this process the one that watches the folder. */
export function claimMonitor(store: Store, plan: Plan, askedAt = Date.now()): MonitorRow {
  return store.transaction(() => {
    refuseIfWatched(store, plan.folder);
    const row = enrol(store, plan, askedAt);
    const sql = 'UPDATE monitors SET owner = ?, plan = ?, problem = NULL WHERE id = ?';
    store.run(sql, thisOwner(), JSON.stringify(plan), row.id);
    return { ...row, problem: null };
  });
}

/** Leaves a monitor for the service to run. What changes from now on is news to it. */
export function saveMonitor(store: Store, plan: Plan, askedAt = Date.now()): MonitorRow {
  return store.transaction(() => {
    const row = enrol(store, plan, askedAt);
    const saved = JSON.stringify(plan);
    store.run(
      'UPDATE monitors SET savedPlan = ?, plan = ? WHERE id = ?',
      saved,
      isWatched(row) ? row.plan : saved,
      row.id,
    );
    return row;
  });
}

/** Forgets a monitor and what it has seen, and cancels its runs that have not started. */
export function removeMonitor(queue: Queue, row: MonitorRow): void {
  const { store } = queue;
  store.transaction(() => {
    queue.stopRepeats(sourceOf(row));
    const sql = "SELECT id FROM runs WHERE lane = ? AND endedAt IS NULL AND state = 'queued'";
    for (const { id } of store.all<{ id: number }>(sql, sourceOf(row)))
      queue.finish(id, { state: 'cancelled', error: 'Its monitor was removed.' });
    queue.forgetConversation(sourceOf(row));
    store.run('DELETE FROM monitors WHERE id = ?', row.id);
  });
}

function enrol(store: Store, plan: Plan, askedAt: number): MonitorRow {
  store.run(
    `INSERT INTO monitors (folder, plan, chosenAt) VALUES (?, ?, ?) ON CONFLICT (folder) DO UPDATE
     SET plan = excluded.plan, chosenAt = excluded.chosenAt WHERE plan -> 'globs' <> excluded.plan -> 'globs'`,
    plan.folder,
    JSON.stringify(plan),
    Math.floor(askedAt),
  );
  return findMonitor(store, plan.folder) as MonitorRow;
}
