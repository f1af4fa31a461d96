import { createHash } from 'node:crypto';
import { createReadStream, readlinkSync } from 'node:fs';
import { statsOf } from '../system/files.ts';

// These checks avoid git: a name that is not UTF-8 fits in no argument, and we run no filter of a repository's.

/** Whether the file or link, unfiltered, has this blob's id. */
export async function isBlob(file: Buffer, blob: string): Promise<boolean> {
  const stats = statsOf(file);
  if (stats?.isSymbolicLink()) return isBlobOf(readlinkSync(file, 'buffer'), blob);
  return stats?.isFile() === true && (await digestOfFile(file, algorithmOf(blob), `blob ${stats.size}\0`)) === blob;
}

/** Whether this blob is the file's Git LFS pointer. */
export async function isLfsPointer(file: Buffer, blob: string): Promise<boolean> {
  const stats = statsOf(file);
  if (!stats?.isFile()) return false;
  const digest = await digestOfFile(file, 'sha256');
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${digest}\nsize ${stats.size}\n`;
  return isBlobOf(Buffer.from(pointer), blob);
}

function isBlobOf(content: Buffer, blob: string): boolean {
  return createHash(algorithmOf(blob)).update(`blob ${content.length}\0`).update(content).digest('hex') === blob;
}

/** Undefined if the file cannot be read. */
async function digestOfFile(file: Buffer, algorithm: string, header = ''): Promise<string | undefined> {
  const hash = createHash(algorithm).update(header);
  try {
    for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}

function algorithmOf(blob: string): string {
  return blob.length === 64 ? 'sha256' : 'sha1';
}
