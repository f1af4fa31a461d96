import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Failure, hasCode, messageOf } from './errors.ts';

/** A file's UTF-8 text without its byte order mark, or undefined if there is no such file. */
export function readText(file: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw new Failure('unreadable-file', `Cannot read ${file}: ${messageOf(error)}`, {
      fix: 'Check that it is a file and that you may read it.',
      cause: error,
    });
  }
}

/** The paths of a folder's entries, in order. None if it is missing, no folder or closed to us. */
export function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort()
      .map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

/** Replaces a private file in one step, so that no reader or crash sees half of it. */
export function writeAtomically(file: string, text: string | Buffer): void {
  const draft = `${file}.${process.pid}.tmp`;
  saving(file, () => {
    try {
      writeFileSync(draft, text, { mode: 0o600 });
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}

/** Makes the private folder that `file` belongs in, runs `write`, and explains a full or read-only disk. */
export function saving<Result>(file: string, write: () => Result): Result {
  try {
    mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    return write();
  } catch (error) {
    throw new Failure('unwritable-file', `Cannot write ${file}: ${messageOf(error)}`, {
      fix: hasCode(error, 'ENOSPC', 'EDQUOT') ? 'Free some disk space.' : 'Check that you may write to its folder.',
      cause: error,
    });
  }
}
