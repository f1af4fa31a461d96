import type { Queue } from '../runs/queue.ts';
import type { Store } from '../store/database.ts';
import { isHeld } from '../store/holders.ts';
import { isAlive, thisOwner } from '../store/owners.ts';
import { Failure } from '../system/errors.ts';
import { hostPath, realPath } from '../system/paths.ts';
import type { MonitorPlan } from './plan.ts';

export interface MonitorRow {
  id: number;
  folder: string;
  plan: string;
  savedPlan: string | null;
  owner: string | null;
  scannedGlobs: string | null;
  chosenAt: number;
  /** The agent's latest `WriteWindow`s, as JSON. */
  spells: string;
  waitingFiles: number;
  problem: string | null;
}

/** Names both a monitor's runs and their lane. */
export function monitorSourceOf({ id }: Pick<MonitorRow, 'id'>): string {
  return `monitor:${id}`;
}

export function findMonitor(store: Store, folder: string): MonitorRow | undefined {
  return store.get<MonitorRow>('SELECT * FROM monitors WHERE folder = ?', folder);
}

/** The monitor that a run came from. */
export function monitorOf(store: Store, source: string): MonitorRow | undefined {
  return store.get<MonitorRow>("SELECT * FROM monitors WHERE 'monitor:' || id = ?", source);
}

export function isWatched(store: Store, row: MonitorRow): boolean {
  return isHeld(store, monitorSourceOf(row), row.owner);
}

/** The monitor of a folder that a user has named, perhaps through a link. */
export function requireMonitor(store: Store, given: string): MonitorRow {
  const folder = hostPath(given);
  const row = findMonitor(store, folder) ?? findMonitor(store, realPath(folder));
  if (row) return row;
  throw new Failure('no-monitor', `${folder} has no monitor.`, { fix: 'Run `codex-devpod monitor list`.' });
}

export function refuseIfWatched(store: Store, folder: string): void {
  const row = findMonitor(store, folder);
  if (!row || !isWatched(store, row)) return;
  throw new Failure('already-watched', `A monitor is watching ${folder} already.`, {
    fix: 'End its command first. If it is a saved one, change it with `monitor --save` or end it with `monitor remove`.',
  });
}

/** Makes this process the one that watches the folder. Give the row to a `Monitor` at once, which then holds it. */
export function claimMonitor(store: Store, plan: MonitorPlan, askedAt = Date.now()): MonitorRow {
  return store.transaction(() => {
    refuseIfWatched(store, plan.folder);
    const row = upsertMonitor(store, plan, askedAt);
    const sql = 'UPDATE monitors SET owner = ?, plan = ?, problem = NULL WHERE id = ?';
    store.run(sql, thisOwner(), JSON.stringify(plan), row.id);
    return { ...row, problem: null };
  });
}

/** Leaves a monitor for the service to run. It will report what changes after `askedAt`. */
export function saveMonitor(store: Store, plan: MonitorPlan, askedAt = Date.now()): MonitorRow {
  return store.transaction(() => {
    const row = upsertMonitor(store, plan, askedAt);
    const saved = JSON.stringify(plan);
    const sql = 'UPDATE monitors SET savedPlan = ?, plan = ? WHERE id = ?';
    store.run(sql, saved, isAlive(row.owner) ? row.plan : saved, row.id);
    return row;
  });
}

/** Forgets a monitor and what it has seen, and cancels its runs that have not started. */
export function removeMonitor(queue: Queue, row: MonitorRow): void {
  const { store } = queue;
  store.transaction(() => {
    queue.cancelLane(monitorSourceOf(row), 'Its monitor was removed.');
    queue.forgetConversation(monitorSourceOf(row));
    store.run('DELETE FROM monitors WHERE id = ?', row.id);
  });
}

function upsertMonitor(store: Store, plan: MonitorPlan, askedAt: number): MonitorRow {
  store.run(
    `INSERT INTO monitors (folder, plan, chosenAt) VALUES (?, ?, ?) ON CONFLICT (folder) DO UPDATE
     SET plan = excluded.plan, chosenAt = excluded.chosenAt WHERE plan -> 'globs' <> excluded.plan -> 'globs'`,
    plan.folder,
    JSON.stringify(plan),
    Math.floor(askedAt),
  );
  return findMonitor(store, plan.folder) as MonitorRow;
}
