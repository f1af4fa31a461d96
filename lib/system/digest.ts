import type { Hash } from 'node:crypto';
import { createReadStream, type PathLike } from 'node:fs';

// Stored files, containers and images are named by these digests, so their results must never change.

/** node:crypto takes some milliseconds to load, and a quick command may digest nothing. */
const newHash = (): Hash => process.getBuiltinModule('node:crypto').createHash('sha256');

export function sha256(content: string | Buffer): Buffer {
  return newHash().update(content).digest();
}

/** The first hex digits of a SHA-256. */
export function hexDigest(content: string | Buffer, digits = 64): string {
  return sha256(content).toString('hex').slice(0, digits);
}

/** A short name for a JSON value. */
export function digestOf(value: unknown, digits = 16): string {
  return hexDigest(JSON.stringify(value), digits);
}

/** The hex digest of a file of any size. `hash` may have been given a header. */
export async function digestOfFile(file: PathLike, signal?: AbortSignal, hash = newHash()): Promise<string> {
  for await (const chunk of createReadStream(file, { signal, highWaterMark: 2 ** 20 })) hash.update(chunk as Buffer);
  return hash.digest('hex');
}
