import { statSync } from 'node:fs';
import path from 'node:path';
import { Failure, messageOf } from '../system/errors.ts';
import { readUpTo, writeFix } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { quote } from '../system/quote.ts';

/** A power cut during its first write can leave zeros in place of a log's header. Nothing was accepted then. */
const LOG_MAGICS = [0x377f0682, 0x377f0683, 0];

/** Explains SQLite's errors that come from the file or its disk. Any other is a mistake of ours, and stays as it is. */
export function storeFault(cause: unknown, file: string): unknown {
  const kind = /^SQLITE_([A-Z]+)/.exec(String((cause as { code?: unknown } | undefined)?.code))?.[1];
  const unusable = (fix: string): Failure =>
    new Failure('store', `Cannot use ${file}: ${messageOf(cause)}.`, { fix, cause });
  switch (kind) {
    case 'NOTADB':
    case 'CORRUPT':
      return damagedStore(file, messageOf(cause), cause);
    case 'BUSY':
      return unusable('Close the program that keeps it locked, such as a database browser.');
    case 'FULL':
    case 'IOERR':
    case 'READONLY':
    case 'CANTOPEN':
      return unusable(writeFix(file) ?? 'Check that its disk has room and that you may write to it and its folder.');
    default:
      return cause;
  }
}

export function damagedStore(file: string, problem: string, cause?: unknown): Failure {
  const aside = path.join(path.dirname(file), `damaged-${Date.now()}`);
  return new Failure('damaged-state', `${file} is damaged: ${problem}.`, {
    // A log belongs to the database of its name, so they move together.
    fix: `End every codex-devpod, the service too. Move it away, with its -wal and -shm files, to start afresh:
  mkdir ${quote(aside)} && mv ${quote(file)}* ${quote(aside)}
docs/troubleshooting.md shows how to save what can still be read of it.`,
    cause,
  });
}

/** Refuses a damaged write-ahead log. SQLite would drop it without a word, and with it the latest changes. */
export function checkLog(file: string): void {
  const log = `${file}-wal`;
  if (!statSync(log, { throwIfNoEntry: false })?.size) return;
  if (statSync(file, { throwIfNoEntry: false })?.size === 0) throw damagedStore(file, 'it is empty, but has a log');
  // If it cannot be read, the last connection has just removed it, or SQLite will say what is wrong with it.
  const magic = ifPossible(() => readUpTo(log, 4).readUInt32BE());
  if (magic === undefined || LOG_MAGICS.includes(magic)) return;
  throw new Failure('damaged-state', `${log} is damaged.`, {
    fix: 'End every codex-devpod, the service too, and move that file away. The changes that it held are lost; the older ones stay.',
  });
}
