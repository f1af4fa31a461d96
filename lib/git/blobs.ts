import { createHash, type Hash } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { digestOfFile } from '../system/digest.ts';
import { statsOf } from '../system/files.ts';

// These checks avoid git: a name that is not UTF-8 fits in no argument, and we run no filter of a repository's.

/** Whether the file or link, unfiltered, has this blob's id. */
export async function isBlob(file: Buffer, blob: string): Promise<boolean> {
  const stats = statsOf(file);
  if (stats?.isSymbolicLink()) return blobId(readlinkSync(file, 'buffer'), blob) === blob;
  if (!stats?.isFile()) return false;
  return (await digestOfFile(file, undefined, blobHash(stats.size, blob)).catch(() => undefined)) === blob;
}

/** Whether this blob is the file's Git LFS pointer. */
export async function isLfsPointer(file: Buffer, blob: string): Promise<boolean> {
  const stats = statsOf(file);
  if (!stats?.isFile()) return false;
  const digest = await digestOfFile(file).catch(() => undefined);
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${digest}\nsize ${stats.size}\n`;
  return blobId(Buffer.from(pointer), blob) === blob;
}

/** Git's id for these bytes, with the hash function that made the id `like`. */
export function blobId(bytes: Buffer, like: string): string {
  return blobHash(bytes.length, like).update(bytes).digest('hex');
}

function blobHash(size: number, like: string): Hash {
  return createHash(like.length === 64 ? 'sha256' : 'sha1').update(`blob ${size}\0`);
}
