import { version } from '../../package.json';
import type { Store } from '../store/database.ts';
import { isAlive, thisOwner } from '../store/owners.ts';

export const BEAT_EVERY_MS = 30_000;
const SILENT_AFTER_MS = 4 * BEAT_EVERY_MS;

interface LiveScheduler {
  pid: number;
  /** The one workspace whose triggers the scheduler fires. Null for the service, which fires all. */
  workspaceKey: string | null;
  version: string;
  startedAt: number;
  beatAt: number;
  /** False if the process lives but has stopped ticking. */
  isResponsive: boolean;
}

type Row = Omit<LiveScheduler, 'pid' | 'isResponsive'> & { owner: string };

export function liveSchedulers(store: Store, now = Date.now()): LiveScheduler[] {
  return store
    .all<Row>('SELECT * FROM schedulers ORDER BY rowid')
    .filter(({ owner }) => isAlive(owner))
    .map(({ owner, ...row }) => ({
      pid: Number.parseInt(owner),
      ...row,
      isResponsive: now - row.beatAt < SILENT_AFTER_MS,
    }));
}

export function liveService(store: Store): LiveScheduler | undefined {
  return liveSchedulers(store).find(({ workspaceKey }) => workspaceKey === null);
}

/** Whether some process would fire this workspace's triggers now. */
export function isScheduled(store: Store, key: string): boolean {
  return liveSchedulers(store).some(({ workspaceKey, isResponsive }) => isResponsive && (workspaceKey ?? key) === key);
}

/** Lists this process as a scheduler until it leaves or dies. */
export function announceScheduler(store: Store, workspaceKey: string | null): { beat(): void; leave(): void } {
  const ours = [thisOwner(), workspaceKey];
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
