import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { readText, writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { statePath } from '../../system/paths.ts';

// The index is a list, newest first, and a few changes that are not in it yet. Each change is a file that is never
// rewritten, so a bridge needs no lock to add one, and whoever folds them into the list removes only those it read.

const FOLD_AT_CHANGES = 32;
const LIST = 'list.txt';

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
  /** Milliseconds since 1970. */
  usedAt: number;
}

/** One without `workspace` and `usedAt` only amends a conversation that is known. */
export type Change = Partial<Conversation> & { id: string; isDeleted?: true };

/** Reading is put off, since most commands show a few of many. */
export interface Entry {
  id: string;
  read(): Conversation | undefined;
}

let lastStamp = 0;

/** The change is stored by the time this returns; the promise is for the folding that may follow. */
export function noteConversation(change: Change): Promise<void> {
  lastStamp = Math.max(lastStamp + 1, Date.now());
  writeAtomically(indexPath(`${lastStamp}-${process.pid}.json`), JSON.stringify(change));
  if (changeFiles().length < FOLD_AT_CHANGES) return Promise.resolve();
  return withLock(indexPath(LIST), () => Promise.resolve(fold()), { isQuiet: true, timeoutMs: 60_000 });
}

/** Most recently used first. */
export function readIndex(files = changeFiles()): Entry[] {
  // The changes first: one that is gone by now is in the list.
  const changes = files.flatMap((file) => parse<Change>(readText(file) ?? '') ?? []);
  const touched = new Set(changes.map(({ id }) => id));
  const changed = new Map<string, Conversation | undefined>();
  const listed = readList();
  for (const entry of listed) if (touched.has(entry.id)) changed.set(entry.id, entry.read());
  const used = new Set<string>();
  for (const change of changes) {
    changed.set(change.id, apply(change, changed.get(change.id)));
    if (change.usedAt === undefined) continue;
    used.delete(change.id);
    used.add(change.id);
  }
  const current = (id: string): Entry => ({ id, read: () => changed.get(id) });
  const rest = listed.filter(({ id }) => !used.has(id)).map((old) => (touched.has(old.id) ? current(old.id) : old));
  return [...used].reverse().map(current).concat(rest);
}

function apply({ isDeleted, ...change }: Change, known: Conversation | undefined): Conversation | undefined {
  if (isDeleted || (!known && change.usedAt === undefined)) return undefined;
  return { ...known, ...change, preview: known?.preview ?? change.preview } as Conversation;
}

function fold(): void {
  const files = changeFiles();
  if (files.length < FOLD_AT_CHANGES) return;
  writeAtomically(indexPath(LIST), Buffer.from(readIndex(files).map(lineOf).join(''), 'latin1'));
  // Oldest first: after a crash, those that are left can be applied again.
  for (const file of files) rmSync(file, { force: true });
}

/** As bytes. A line that did not change is not decoded. */
function lineOf(entry: Entry): string {
  if (entry instanceof ListedEntry) return `${entry.line}\n`;
  const { id, ...rest } = entry.read() ?? {};
  return id === undefined ? '' : Buffer.from(`${id} ${JSON.stringify(rest)}\n`).toString('latin1');
}

function readList(): Entry[] {
  if (!existsSync(indexPath(LIST))) return [];
  // As bytes: only the lines that are read are decoded.
  const lines = readFileSync(indexPath(LIST), 'latin1').split('\n').slice(0, -1);
  return lines.map((line) => new ListedEntry(line));
}

class ListedEntry implements Entry {
  readonly id: string;
  readonly line: string;
  #content: Conversation | undefined;

  constructor(line: string) {
    this.id = line.slice(0, line.indexOf(' '));
    this.line = line;
  }

  read(): Conversation | undefined {
    this.#content ??= parse<Conversation>(Buffer.from(this.line.slice(this.id.length), 'latin1').toString());
    return this.#content && Object.assign(this.#content, { id: this.id });
  }
}

/** Oldest first. */
function changeFiles(): string[] {
  const folder = indexPath();
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => name.endsWith('.json')).map((name) => `${folder}/${name}`);
}

/** What a power cut has damaged is passed over. */
function parse<Content>(text: string): Content | undefined {
  try {
    return JSON.parse(text) as Content;
  } catch {
    return undefined;
  }
}

/** The folder's name carries the version of its format. */
export function indexPath(...names: string[]): string {
  return statePath('conversations-v1', ...names);
}
