import {
  accessSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statfsSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { currentJob } from './caller.ts';
import { Failure, hasCode, messageOf } from './errors.ts';
import { ifPossible } from './if-possible.ts';
import { privacyFix } from './macos-privacy.ts';

const FREE_SPACE = 'Free some disk space.';
const CHECK_ACCESS = 'Check that you may write to its folder.';
/** With less free space than this, SQLite and Codex fail to write. */
const NEARLY_FULL_BYTES = 2 ** 20;

/** A file's UTF-8 text without its byte order mark, whatever else is in it. For what people write, see `text.ts`. */
export function readText(file: string): string | undefined {
  const bytes = readBytes(file);
  return bytes && new TextDecoder().decode(bytes);
}

/** A file's bytes, or its first `mostBytes`. Gives undefined if there is no such file. */
export function readBytes(file: string, mostBytes?: number): Buffer | undefined {
  dependOn(file);
  try {
    return mostBytes === undefined ? readFileSync(file) : readUpTo(file, mostBytes);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw new Failure('unreadable-file', `Cannot read ${file}: ${messageOf(error)}`, {
      fix: privacyFix(error) ?? 'Check that it is a file and that you may read it.',
      cause: error,
    });
  }
}

/** Declares a file whose change makes a warm session out of date. `readBytes` declares each file that it reads. */
export function dependOn(file: string): void {
  currentJob()?.dependOn?.(file);
}

/** Reads until the limit or the end, since a pipe or a device has no size to ask for. */
export function readUpTo(file: string, mostBytes: number): Buffer {
  const bytes = Buffer.allocUnsafe(mostBytes);
  const descriptor = openSync(file, 'r');
  try {
    let size = 0;
    for (let got = 1; got > 0 && size < mostBytes; size += got)
      got = readSync(descriptor, bytes, size, mostBytes - size, null);
    return bytes.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

/** A plain file's bytes. The workspace may have put a pipe or something endless in its place. */
export function peek(file: string, limitBytes = 2 ** 20): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    return stats.isFile() && stats.size <= limitBytes ? readFileSync(descriptor) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The stats of the entry itself, even of a link. Gives undefined if it is missing or we may not see it. */
export function statsOf(file: string | Buffer): Stats | undefined {
  return ifPossible(() => lstatSync(file, { throwIfNoEntry: false }));
}

/** The sorted paths of a folder's entries. Gives none if the folder is missing or we may not read it. */
export function listFolder(folder: string): string[] {
  return (ifPossible(() => readdirSync(folder)) ?? []).sort().map((name) => path.join(folder, name));
}

/** As `listFolder`, for the `.json` files alone. That leaves out the drafts of `writeAtomically`. */
export function listJsonFiles(folder: string): string[] {
  return listFolder(folder).filter((file) => file.endsWith('.json'));
}

/** Replaces a private file in one step, so that nobody sees half of it. `isDurable` covers a power cut too. */
export function writeAtomically(file: string, text: string | Buffer, { isDurable = false, mode = 0o600 } = {}): void {
  const draft = `${file}.${process.pid}.tmp`;
  saving(file, () => {
    try {
      writeFileSync(draft, text, { mode, flush: isDurable });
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
      fix: hasCode(error, 'ENOSPC', 'EDQUOT') ? FREE_SPACE : (privacyFix(error) ?? CHECK_ACCESS),
      cause: error,
    });
  }
}

/** The next step if the folder of `file` is read-only or full, for a program whose own error does not say so. */
export function writeFix(file: string): string | undefined {
  const folder = path.dirname(file);
  try {
    accessSync(folder, constants.W_OK);
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize < NEARLY_FULL_BYTES ? `The disk that holds ${folder} is full. ${FREE_SPACE}` : undefined;
  } catch (error) {
    return hasCode(error, 'EROFS', 'EACCES') ? `Make ${folder} writable.` : privacyFix(error);
  }
}

/** A full, read-only or protected disk is no mistake of ours, whichever call met it. Any other error stays as it is. */
export function diskFault(error: unknown): unknown {
  const fix = privacyFix(error);
  if (fix) return new Failure('unreadable-file', messageOf(error), { fix, cause: error });
  if (!hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS', 'EACCES') || !('syscall' in (error as Error))) return error;
  return new Failure('unwritable-file', messageOf(error), {
    fix: hasCode(error, 'ENOSPC', 'EDQUOT')
      ? `${FREE_SPACE} \`codex-devpod doctor\` shows which of our folders lacks it.`
      : 'Check who owns it, and that its disk is not read-only.',
    cause: error,
  });
}
