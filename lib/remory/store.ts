import { rmSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../store/lock.ts';
import { digestOf } from '../system/digest.ts';
import type { Fields } from '../system/fields.ts';
import { listFolder, readText, writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { newToken } from '../system/secrets.ts';
import type { Conversation } from './items.ts';

const FOLDER = 'remory-v1';

/** What it takes to use a memory that the service holds. */
export interface Descriptor {
  handle: string;
  url: string;
  identity: string;
  /** The thread that made it. */
  thread: string;
  /** A fork has used it too. */
  isShared?: boolean;
  /** The instructions in its prefix, and a digest of that prefix's tokens. */
  leading: Fields[];
  prefix: string;
  /** How much of the context it takes, prefix included. */
  tokens: number;
  /** Keys in `children`. */
  folded: string[];
}

export interface Thread {
  identity: string;
  /** The handles of its latest compactions, oldest first. */
  handles: string[];
}

/** A private file for each record. A record can always be done without, so the least recently used make room. */
class Shelf<Item> {
  readonly #name: string;
  readonly #limit: number;

  constructor(name: string, limit: number) {
    this.#name = name;
    this.#limit = limit;
  }

  keys(): string[] {
    const files = listFolder(statePath(FOLDER, this.#name)).filter((file) => file.endsWith('.json'));
    return files.map((file) => path.basename(file, '.json'));
  }

  /** Counts as a use. A file that a power cut left unreadable counts as missing. */
  get(key: string): Item | undefined {
    const text = readText(this.#file(key));
    if (text === undefined) return undefined;
    try {
      utimesSync(this.#file(key), new Date(), new Date());
      return JSON.parse(text) as Item;
    } catch {
      return undefined;
    }
  }

  set(key: string, item: Item): void {
    writeAtomically(this.#file(key), JSON.stringify(item));
  }

  delete(key: string): void {
    rmSync(this.#file(key), { force: true });
  }

  /** Removes the records past the limit, and gives them. */
  trim(): Item[] {
    const keys = this.keys();
    if (keys.length <= this.#limit) return [];
    const usedAt = (key: string): number => statSync(this.#file(key), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const newestFirst = keys.map((key) => ({ key, at: usedAt(key) })).sort((a, b) => b.at - a.at);
    // A tenth more than needed, so that the next records cost no sorting.
    return newestFirst.slice(Math.ceil(this.#limit * 0.9)).flatMap(({ key }) => {
      const item = this.get(key);
      this.delete(key);
      return item === undefined ? [] : [item];
    });
  }

  #file(key: string): string {
    return statePath(FOLDER, this.#name, `${key}.json`);
  }
}

export const descriptors = new Shelf<Descriptor>('memories', 1000);
export const threads = new Shelf<Thread>('threads', 10_000);
export const descriptions = new Shelf<string>('images', 2000);
/** Finished sub-agents that are still to be folded. */
export const children = new Shelf<Conversation>('children', 200);

/** A file name for any value. */
export function keyOf(value: unknown): string {
  return digestOf(value, 32);
}

/** The name that owns our memories. There is one for all conversations, since forks and sub-agents share memories. */
export async function sessionName(): Promise<string> {
  const file = statePath(FOLDER, 'session');
  const saved = (): string | undefined => readText(file)?.trim();
  const create = (): Promise<string> => {
    const name = saved() || newToken();
    writeAtomically(file, name);
    return Promise.resolve(name);
  };
  return saved() || withLock(file, create);
}
