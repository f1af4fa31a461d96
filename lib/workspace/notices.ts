import { rmSync, statSync } from 'node:fs';
import { warn } from '../system/dialog.ts';
import { hexDigest } from '../system/digest.ts';
import { listFolder, peek, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';

const FOLDER = 'notices-v1';
const MOST_AT_ONCE = 20;

/** The notices of this command. */
const own = new Map<string, { isPrinted: boolean }>();

/** Stores a notice. It is printed when this command ends, and kept until a command with a terminal has printed it. */
export function recordNotice(text: string): void {
  store(text, false);
}

/** As `recordNotice`, for what the caller prints at once. Only a terminal gets it a second time. */
export function keepNotice(text: string): void {
  store(text, true);
}

/** For the end of a command. A log gets this command's notices, and a terminal all that no person has seen. */
export function printNotices(): void {
  const { isTTY } = process.stderr;
  for (const [text, { isPrinted }] of own) {
    if (isTTY || !isPrinted) warn(text);
    if (isTTY) discard(fileOf(text));
  }
  own.clear();
  if (isTTY) printStored();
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
  own.set(text, { isPrinted });
  ifPossible(() => writeAtomically(fileOf(text), text, { isDurable: true }));
}

function discard(file: string): void {
  ifPossible(() => rmSync(file));
}

function fileOf(text: string): string {
  return statePath(FOLDER, `${hexDigest(text, 16)}.txt`);
}
