import type { Store } from './database.ts';
import { isAlive, thisOwner } from './owners.ts';

/** Who in this process holds each row that has the process as its owner. */
const holders = new Map<string, Holder>();

/**
 * One of several parts of this process, such as a worker, that own rows. The store names only the process, because
 * version 0.1.0 may still be running after an update, and takes any other name for a dead process. An `item` names a
 * row, such as `monitor:3`.
 */
export class Holder {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  take(item: string): void {
    holders.set(keyOf(this.#store, item), this);
  }

  /** `owner` is what the row says. */
  has(item: string, owner: string | null): boolean {
    return owner === thisOwner() && holders.get(keyOf(this.#store, item)) === this;
  }

  drop(item: string): void {
    const key = keyOf(this.#store, item);
    if (holders.get(key) === this) holders.delete(key);
  }

  dropAll(): void {
    for (const [key, holder] of holders) if (holder === this) holders.delete(key);
  }
}

/** Whether a row has a living owner: another process, or a holder in this one. */
export function isHeld(store: Store, item: string, owner: string | null): boolean {
  return owner === thisOwner() ? holders.has(keyOf(store, item)) : isAlive(owner);
}

function keyOf({ file }: Store, item: string): string {
  return `${item} ${file}`;
}
