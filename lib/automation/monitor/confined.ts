// The workspace can plant links in the folder, and swap them in at any moment. None may lead us to the host's files.
import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, readSync } from 'node:fs';
import { realpathSync, type Stats } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../../system/errors.ts';

const MACOS_NOFOLLOW_ANY = 0x2000_0000;

/** Undefined if it is gone, or lies behind a link. */
export function inspect(entry: string): Stats | undefined {
  const parent = path.dirname(entry);
  try {
    return realpathSync.native(parent) === parent ? lstatSync(entry) : undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) return undefined;
    throw error;
  }
}

/** The first bytes of a plain file with no link in its path. */
export function readStart(file: string, mostBytes: number): Buffer {
  const isLinux = process.platform === 'linux';
  const descriptor = openSync(file, constants.O_NONBLOCK | (isLinux ? constants.O_NOFOLLOW : MACOS_NOFOLLOW_ANY));
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (isLinux && readlinkSync(`/proc/self/fd/${descriptor}`) !== file) throw new Error('it lies behind a link');
    const bytes = Buffer.alloc(Math.min(stats.size, mostBytes));
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
