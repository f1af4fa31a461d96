import { rmSync, statSync } from 'node:fs';
import { caller } from '../system/caller.ts';
import { warn } from '../system/dialog.ts';
import { hexDigest } from '../system/digest.ts';
import { listFolder, peek, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';

const FOLDER = 'notices-v1';
const MOST_AT_ONCE = 20;

/** The notices of each running command. The command's stderr tells it from another caller's in this process. */
const pending = new WeakMap<object, Map<string, { isPrinted: boolean }>>();

/** Stores a notice. It is printed when this command ends, and kept until a command with a terminal has printed it. */
export function recordNotice(text: string): void {
  store(text, false);
}

/** Stores a notice that has been printed already. Only a terminal gets it a second time. */
export function keepNotice(text: string): void {
  store(text, true);
}

/** Call this when a command ends. A log gets the command's notices; a terminal gets all that no person has seen. */
export function printNotices(): void {
  const { user, stdio } = caller();
  const isWatching = user.isWatching();
  for (const [text, { isPrinted }] of pending.get(stdio.stderr) ?? []) {
    if (isWatching || !isPrinted) warn(text);
    if (isWatching) discard(fileOf(text));
  }
  pending.delete(stdio.stderr);
  if (isWatching) printStored();
}

function printStored(): void {
  const stored = listFolder(statePath(FOLDER))
    .filter((file) => file.endsWith('.txt'))
    .map((file) => ({ file, at: ifPossible(() => statSync(file).mtimeMs) ?? 0 }))
    .sort((a, b) => a.at - b.at);
  for (const { file, at } of stored.slice(0, MOST_AT_ONCE)) {
    const text = peek(file)?.toString();
    if (text) warn(`From a run on ${new Date(at).toLocaleString()}:\n${text}`);
    discard(file);
  }
  if (stored.length > MOST_AT_ONCE) warn(`The next command prints more notices: ${stored.length - MOST_AT_ONCE} wait.`);
}

/** A full disk must not keep the notice from being printed. */
function store(text: string, isPrinted: boolean): void {
  const { stderr } = caller().stdio;
  pending.set(stderr, (pending.get(stderr) ?? new Map()).set(text, { isPrinted }));
  ifPossible(() => writeAtomically(fileOf(text), text, { isDurable: true }));
}

function discard(file: string): void {
  ifPossible(() => rmSync(file));
}

function fileOf(text: string): string {
  return statePath(FOLDER, `${hexDigest(text, 16)}.txt`);
}
