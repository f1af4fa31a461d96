import { rmSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../store/lock.ts';
import { digestOf } from '../system/digest.ts';
import type { Fields } from '../system/fields.ts';
import { listFolder, readText, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';
import { newToken } from '../system/secrets.ts';
import type { ModelInput } from './items.ts';

const FOLDER = 'remory-v1';

/** Our record of a memory that the service holds. */
export interface MemoryRecord {
  handle: string;
  url: string;
  identity: string;
  /** The conversation that made the memory. */
  thread: string;
  /** A fork has used the memory too. */
  isShared?: boolean;
  /** The instructions in the memory's prefix, and a digest of that prefix's tokens. */
  leading: Fields[];
  prefix: string;
  /** How much of the context the memory takes, prefix included. */
  tokens: number;
  /** The keys in `finishedSubAgents` of the sub-agents that the memory includes. */
  folded: string[];
}

interface ConversationRecord {
  identity: string;
  /** The handles of the conversation's latest compactions, oldest first. */
  handles: string[];
}

/** A folder with a private file for each record. No record is essential, so the least recently used make room. */
class RecordFolder<Item> {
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

  /** Reading counts as a use. A file that a power cut left unreadable counts as missing. */
  get(key: string): Item | undefined {
    const text = readText(this.#file(key));
    if (text === undefined) return undefined;
    return ifPossible(() => {
      utimesSync(this.#file(key), new Date(), new Date());
      return JSON.parse(text) as Item;
    });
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
    // A tenth more than needed is removed, so that the next records cost no sorting.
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

export const memoryRecords = new RecordFolder<MemoryRecord>('memories', 1000);
export const conversationRecords = new RecordFolder<ConversationRecord>('threads', 10_000);
export const descriptions = new RecordFolder<string>('images', 2000);
/** Finished sub-agents that no memory of their parent includes yet. */
export const finishedSubAgents = new RecordFolder<ModelInput>('children', 200);

/** A file name for any value. */
export function keyOf(value: unknown): string {
  return digestOf(value, 32);
}

/** The name that owns our memories. There is one for all conversations, since forks and sub-agents share memories. */
export async function memoryOwner(): Promise<string> {
  const file = statePath(FOLDER, 'session');
  const saved = (): string | undefined => readText(file)?.trim();
  const create = async (): Promise<string> => {
    const name = saved() || newToken();
    writeAtomically(file, name);
    return name;
  };
  return saved() || withLock(file, create);
}
