import type { Store } from '../store/database.ts';
import { Holder, isHeld } from '../store/holders.ts';
import { thisOwner } from '../store/owners.ts';
import type { Run } from './run.ts';

/** The owner of a run whose worker was closed. It is never alive. A run that is offered to all has no owner. */
const ENDED_OWNER = 'ended';

export interface OwnedRun {
  id: number;
  owner: string | null;
}

/** What a worker knows of a queued run when it decides whether to take it. */
export type RunOrigin = OwnedRun & Pick<Run, 'cause' | 'source'> & { lane: string | null; workspaceKey: string };

export function hasWorker(store: Store, { id, owner }: OwnedRun): boolean {
  return isHeld(store, itemOf(id), owner);
}

/** Lets any worker take a queued run. */
export function offer(store: Store, id: number): void {
  store.run("UPDATE runs SET owner = NULL WHERE id = ? AND state = 'queued'", id);
}

/** The runs of one worker, among those of its process. */
export class OwnRuns {
  readonly #store: Store;
  readonly #holder: Holder;

  constructor(store: Store) {
    this.#store = store;
    this.#holder = new Holder(store);
  }

  has({ id, owner }: OwnedRun): boolean {
    return this.#holder.has(itemOf(id), owner);
  }

  /** Takes a run that was stored with this process as its owner. */
  add(id: number | undefined): void {
    if (id !== undefined) this.#holder.take(itemOf(id));
  }

  forget(id: number): void {
    this.#holder.drop(itemOf(id));
  }

  /** False if the run has a worker, or another process was first. */
  adopt(run: OwnedRun): boolean {
    const sql = 'UPDATE runs SET owner = ? WHERE id = ? AND owner IS ? AND isNext';
    if (hasWorker(this.#store, run) || this.#store.run(sql, thisOwner(), run.id, run.owner).changes === 0) return false;
    this.add(run.id);
    return true;
  }

  /** This worker's runs that have not ended. */
  list(): (OwnedRun & Pick<Run, 'source'>)[] {
    const sql = "SELECT id, owner, source FROM runs WHERE state IN ('queued', 'running') AND owner = ?";
    return this.#store.all<OwnedRun & Pick<Run, 'source'>>(sql, thisOwner()).filter((run) => this.has(run));
  }

  /** This worker's runs that `runs cancel` has marked. */
  cancelling(): OwnedRun[] {
    const sql =
      'SELECT id, owner FROM runs INDEXED BY cancellingRuns WHERE owner = ? AND isCancelling AND endedAt IS NULL';
    return this.#store.all<OwnedRun>(sql, thisOwner()).filter((run) => this.has(run));
  }

  offer(id: number): void {
    offer(this.#store, id);
    this.forget(id);
  }

  /** Gives up the unfinished runs. This process may live on, and other processes would then leave its runs alone. */
  end(): void {
    try {
      const ids = JSON.stringify(this.list().map(({ id }) => id));
      const sql = 'UPDATE runs SET owner = ? WHERE id IN (SELECT value FROM json_each(?))';
      if (ids !== '[]') this.#store.run(sql, ENDED_OWNER, ids);
    } finally {
      this.#holder.dropAll();
    }
  }
}

function itemOf(id: number): string {
  return `run:${id}`;
}
