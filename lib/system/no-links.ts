// A workspace can plant links in a mounted folder, and swap them in at any moment. None may lead us to the host's files.
import { randomBytes } from 'node:crypto';
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { hasCode } from './errors.ts';

/** The names of our temporary files in a user's folder start with this. */
export const OWN_PREFIX = '.codex-devpod-';
export const IS_LINUX = process.platform === 'linux';
export const MACOS_NOFOLLOW_ANY = 0x2000_0000;
const NO_FOLLOW = IS_LINUX ? constants.O_NOFOLLOW : MACOS_NOFOLLOW_ANY;

/** An entry's stats. Gives undefined if the entry is gone, or lies behind a link. */
export function inspect(entry: string): Stats | undefined {
  const parent = path.dirname(entry);
  try {
    return realpathSync.native(parent) === parent ? lstatSync(entry) : undefined;
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** The first bytes of a plain file with no link in its path. */
export function readStart(file: string, mostBytes: number): Buffer {
  return withDescriptor(file, (descriptor) => {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    const bytes = Buffer.alloc(Math.min(stats.size, mostBytes));
    return bytes.subarray(0, readSync(descriptor, bytes));
  });
}

/** Replaces a file in one step, in a folder with no link in its path. */
export function replaceFile(file: string, text: string, mode = 0o666): void {
  withDescriptor(path.dirname(file), (descriptor) => {
    // Node.js has no openat. On Linux, this name stays with the open folder.
    const folder = IS_LINUX ? `/proc/self/fd/${descriptor}` : path.dirname(file);
    const draft = path.join(folder, draftName());
    const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL | NO_FOLLOW;
    const output = openSync(draft, flags, mode);
    try {
      writeFileSync(output, text);
      renameSync(draft, path.join(folder, path.basename(file)));
    } finally {
      closeSync(output);
      rmSync(draft, { force: true });
    }
  });
}

export const draftName = (): string => `${OWN_PREFIX}${randomBytes(8).toString('hex')}`;

/** Whether an error says that a path is missing, or leads through a file or a link. */
export const isGone = (error: unknown): boolean => hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP');

export function closing<Result>(descriptor: number, use: (descriptor: number) => Result): Result {
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function withDescriptor<Result>(entry: string, use: (descriptor: number) => Result): Result {
  return closing(openSync(entry, constants.O_NONBLOCK | NO_FOLLOW), (descriptor) => {
    if (IS_LINUX && readlinkSync(`/proc/self/fd/${descriptor}`) !== entry) throw new Error('it lies behind a link');
    return use(descriptor);
  });
}
