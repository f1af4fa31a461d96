import { version } from '../../package.json';
import type { Store } from '../store/database.ts';
import { Holder, isHeld } from '../store/holders.ts';
import { processOf, type ProcessRecord, thisOwner } from '../store/owners.ts';

export const BEAT_EVERY_MS = 30_000;
const SILENT_AFTER_MS = 4 * BEAT_EVERY_MS;

/** In place of a workspace's key: an on-demand service, which fires the triggers that no other scheduler does. */
export const ON_DEMAND = '*';

export interface LiveScheduler extends ProcessRecord {
  /** The one workspace whose triggers the scheduler fires, or `ON_DEMAND`. Null for `service run`, which fires all. */
  workspaceKey: string | null;
  version: string;
  startedAt: number;
  beatAt: number;
  /** False if the process lives but has stopped ticking. */
  isResponsive: boolean;
}

type Row = Omit<LiveScheduler, 'pid' | 'birth' | 'isResponsive'> & { id: number; owner: string };

export function liveSchedulers(store: Store, now = Date.now()): LiveScheduler[] {
  return allRows(store)
    .filter((row) => isLive(store, row))
    .map(({ id, owner, ...row }) => ({
      ...processOf(owner),
      ...row,
      isResponsive: now - row.beatAt < SILENT_AFTER_MS,
    }));
}

/** The scheduler of `service run`, by hand or installed. */
export function liveService(store: Store): LiveScheduler | undefined {
  return liveSchedulers(store).find(({ workspaceKey }) => workspaceKey === null);
}

export function liveOnDemand(store: Store): LiveScheduler | undefined {
  return liveSchedulers(store).find(({ workspaceKey }) => workspaceKey === ON_DEMAND);
}

/** Whether a monitor in the foreground fires this workspace's triggers. */
export function hasOwnScheduler(store: Store, key: string): boolean {
  return liveSchedulers(store).some(({ workspaceKey, isResponsive }) => isResponsive && workspaceKey === key);
}

/** Whether some process would fire this workspace's triggers now. */
export function isScheduled(store: Store, key: string): boolean {
  return liveSchedulers(store).some(
    ({ workspaceKey, isResponsive }) => isResponsive && [null, ON_DEMAND, key].includes(workspaceKey),
  );
}

/** Lists a scheduler of this process until it leaves, or the process dies. */
export function announceScheduler(store: Store, workspaceKey: string | null): { beat(): void; leave(): void } {
  const holder = new Holder(store);
  const remove = (id: unknown): unknown => store.run('DELETE FROM schedulers WHERE rowid = ?', id);
  const id = store.transaction(() => {
    for (const row of allRows(store)) if (!isLive(store, row)) remove(row.id);
    const values = [thisOwner(), workspaceKey, version, Date.now(), Date.now()];
    return store.run('INSERT INTO schedulers VALUES (?, ?, ?, ?, ?)', ...values).lastInsertRowid;
  });
  holder.take(`scheduler:${id}`);
  return {
    beat: () => store.run('UPDATE schedulers SET beatAt = ? WHERE rowid = ?', Date.now(), id),
    leave() {
      holder.dropAll();
      remove(id);
    },
  };
}

function allRows(store: Store): Row[] {
  return store.all<Row>('SELECT rowid AS id, * FROM schedulers ORDER BY rowid');
}

function isLive(store: Store, { id, owner }: Row): boolean {
  return isHeld(store, `scheduler:${id}`, owner);
}
