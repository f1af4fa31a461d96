import { version } from '../../package.json';
import type { Store } from '../store/database.ts';
import { isAlive, processOf, type ProcessRecord } from '../store/owners.ts';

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

type Row = Omit<LiveScheduler, 'pid' | 'birth' | 'isResponsive'> & { owner: string };

export function liveSchedulers(store: Store, now = Date.now()): LiveScheduler[] {
  return store
    .all<Row>('SELECT * FROM schedulers ORDER BY rowid')
    .filter(({ owner }) => isAlive(owner))
    .map(({ owner, ...row }) => ({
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

/** Lists a worker as a scheduler until it leaves or ends. */
export function announceScheduler(
  store: Store,
  worker: string,
  workspaceKey: string | null,
): { beat(): void; leave(): void } {
  const ours = [worker, workspaceKey];
  store.transaction(() => {
    for (const { owner } of store.all<Row>('SELECT owner FROM schedulers'))
      if (!isAlive(owner)) store.run('DELETE FROM schedulers WHERE owner = ?', owner);
    store.run('INSERT INTO schedulers VALUES (?, ?, ?, ?, ?)', ...ours, version, Date.now(), Date.now());
  });
  return {
    beat: () =>
      store.run('UPDATE schedulers SET beatAt = ? WHERE owner = ? AND workspaceKey IS ?', Date.now(), ...ours),
    leave: () => store.run('DELETE FROM schedulers WHERE owner = ? AND workspaceKey IS ?', ...ours),
  };
}
