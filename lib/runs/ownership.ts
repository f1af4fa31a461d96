import type { Store } from '../store/database.ts';
import type { Run } from './run.ts';

/** The owner of a run whose worker was closed. It is never alive. A run that nobody has had has no owner at all. */
const ENDED_OWNER = 'ended';

/** What a worker knows of a queued run when it decides whether to take it. */
export type RunOrigin = Pick<Run, 'cause' | 'source'> & {
  lane: string | null;
  owner: string | null;
  workspaceKey: string;
};

/** Lets any worker take a queued run. */
export function offer(store: Store, id: number): void {
  store.run("UPDATE runs SET owner = NULL WHERE id = ? AND state = 'queued'", id);
}

/** Offers an owner's queued runs, except those that it is opening a bridge for. */
export function handOver(store: Store, owner: string, except: number[]): void {
  const sql = "SELECT id FROM runs WHERE state = 'queued' AND owner = ?";
  for (const { id } of store.all<Pick<Run, 'id'>>(sql, owner)) if (!except.includes(id)) offer(store, id);
}

/** Takes an owner's name off all that has it. Other processes see only that its process lives. */
export function disown(store: Store, owner: string): void {
  store.transaction(() => {
    store.run(
      'UPDATE runs INDEXED BY unfinishedRuns SET owner = ? WHERE endedAt IS NULL AND owner = ?',
      ENDED_OWNER,
      owner,
    );
    store.run('UPDATE monitors SET owner = NULL WHERE owner = ?', owner);
    store.run('DELETE FROM schedulers WHERE owner = ?', owner);
  });
}
