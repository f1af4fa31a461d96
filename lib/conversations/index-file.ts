import { copyFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { Failure } from '../system/errors.ts';
import { parseObject } from '../system/fields.ts';
import { listJsonFiles, readText, writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';

// The index is a list, newest first, and a few changes that are not in it yet. Each change is a file that is never
// rewritten, so a bridge needs no lock to add one, and whoever folds them into the list removes only those it read.

const FOLD_AT_CHANGES = 32;
const LIST = 'list.txt';

export type Outcome = 'idle' | 'failed' | 'interrupted';

/** Codex stores the conversation itself. We note where it ran, which Codex cannot know. */
export interface Conversation {
  id: string;
  /** The workspace's key. */
  workspace: string;
  /** Given by the user or the TUI. */
  name?: string;
  /** The start of the first prompt. */
  preview?: string;
  /** Codex's transcript. */
  file?: string;
  /** Codex's id for the model provider, to which it ties the conversation. */
  provider?: string;
  /** The settings of ours that apply again when it is resumed, by option name. */
  settings?: Record<string, unknown>;
  /** How its last turn ended. A turn counts as interrupted until it has ended in another way. Default: idle. */
  outcome?: Outcome;
  /** Milliseconds since 1970. */
  usedAt: number;
}

/** A change without `workspace` and `usedAt` only amends a conversation that is known. */
export type Change = Partial<Conversation> & { id: string; isDeleted?: true };

let lastStamp = 0;

/** The change is stored by the time this returns; the promise is for the folding that may follow. */
export function noteConversation(change: Change): Promise<void> {
  lastStamp = Math.max(lastStamp + 1, Date.now());
  writeAtomically(indexPath(`${lastStamp}-${process.pid}.json`), JSON.stringify(change));
  if (changeFiles().length < FOLD_AT_CHANGES) return Promise.resolve();
  return withLock(indexPath(LIST), fold, { isQuiet: true, timeoutMs: 60_000 });
}

/** The list with the changes applied. A line stays bytes until it is read, since most commands show a few of many. */
export class Index {
  /** Most recently used first. */
  readonly ids: string[];
  /** Set if the list is not as it was written. What can still be read of it is used. */
  readonly damage: Failure | undefined;
  readonly #lines: string[];
  readonly #read = new Map<number, Conversation | undefined>();

  constructor(files = changeFiles()) {
    // The changes are read first, since one that is gone by now is in the list. A damaged one is passed over.
    const changes = files.flatMap((file) => parseObject<Change>(readText(file)) ?? []).filter(({ id }) => id);
    const list = existsSync(indexPath(LIST)) ? readFileSync(indexPath(LIST), 'latin1') : '';
    this.#lines = list.split('\n');
    const ids = this.#lines.shift();
    this.ids = ids ? ids.split(' ') : [];
    if (list && (this.ids.length !== this.#lines.length || !list.endsWith('}') || list.includes('\0'))) {
      this.damage = new Failure('damaged-state', `${indexPath(LIST)} is damaged, so conversations may be missing.`, {
        fix: 'Codex still has them all: resume one by its whole id. To start a new list, delete that file.',
      });
      // A line for each id, so that later changes stay in step.
      const whole = [...this.ids.keys()].filter((position) => this.#decode(position));
      this.ids = whole.map((position) => this.ids[position] ?? '');
      this.#lines = whole.map((position) => this.#lines[position] ?? '');
    }
    for (const change of changes) this.#apply(change);
  }

  at(position: number): Conversation | undefined {
    if (!this.#read.has(position)) this.#read.set(position, this.#decode(position));
    return this.#read.get(position);
  }

  /** A line with all the ids, then a line of JSON for each. */
  toBytes(): Buffer {
    return Buffer.from([this.ids.join(' '), ...this.#lines].join('\n'), 'latin1');
  }

  #apply({ isDeleted, ...change }: Change): void {
    const position = this.ids.indexOf(change.id);
    const known = position === -1 ? undefined : this.#decode(position);
    if (position !== -1) for (const column of [this.ids, this.#lines]) column.splice(position, 1);
    if (isDeleted || (!known && change.usedAt === undefined)) return;
    const { id, ...details } = { ...known, ...change, preview: known?.preview ?? change.preview };
    const place = change.usedAt === undefined ? position : 0;
    this.ids.splice(place, 0, id);
    this.#lines.splice(place, 0, Buffer.from(JSON.stringify(details)).toString('latin1'));
  }

  #decode(position: number): Conversation | undefined {
    const details = parseObject<Conversation>(Buffer.from(this.#lines[position] ?? '', 'latin1').toString());
    return details && Object.assign(details, { id: this.ids[position] });
  }
}

function fold(): void {
  const files = changeFiles();
  if (files.length < FOLD_AT_CHANGES) return;
  const index = new Index(files);
  if (index.damage) copyFileSync(indexPath(LIST), indexPath(`${LIST}.damaged-${Date.now()}`));
  writeAtomically(indexPath(LIST), index.toBytes(), { isDurable: true });
  // Oldest first: after a crash, those that are left can be applied again.
  for (const file of files) rmSync(file, { force: true });
}

/** Oldest first. */
function changeFiles(): string[] {
  return listJsonFiles(indexPath());
}

/** The folder's name carries the version of its format. */
export function indexPath(...names: string[]): string {
  return statePath('conversations-v1', ...names);
}
