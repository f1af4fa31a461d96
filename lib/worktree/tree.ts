import { chmodSync, type Dirent, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';

// These walks follow no link, and keep paths as bytes, since a file's name need not be UTF-8.

export function joinBytes(folder: string | Buffer, name: string | Buffer): Buffer {
  return Buffer.concat([Buffer.from(folder), Buffer.from('/'), Buffer.from(name)]);
}

/** The folders below `top` that have a `.git`, ignored ones too. */
export function checkoutsBelow(top: string): string[] {
  const found: string[] = [];
  const queue: Buffer[] = [Buffer.from(top)];
  for (const folder of queue) {
    for (const entry of entriesIn(folder)) {
      if (entry.name.toString() === '.git') found.push(folder.toString());
      else if (entry.isDirectory()) queue.push(joinBytes(folder, entry.name));
    }
  }
  return found.filter((folder) => folder !== top).sort();
}

/** The bytes that removing a tree would free. A file with another hard link frees none. */
export function ownSize(file: string | Buffer): number {
  const stats = statsOf(file);
  if (!stats?.isDirectory()) return stats?.nlink === 1 ? stats.size : 0;
  return entriesIn(file).reduce((sum, { name }) => sum + ownSize(joinBytes(file, name)), 0);
}

/** Removes as much of a tree as we may, but not a disk that is mounted in it. Gives whether the tree is gone. */
export function removeTree(file: string | Buffer, device = statsOf(file)?.dev): boolean {
  const stats = statsOf(file);
  if (stats?.isDirectory()) {
    if (stats.dev !== device) return false;
    // Some tools, such as Go, leave their folders read-only.
    if ((stats.mode & 0o700) !== 0o700) ifPossible(() => chmodSync(file, 0o700));
    for (const { name } of entriesIn(file)) removeTree(joinBytes(file, name), device);
    ifPossible(() => rmdirSync(file));
  } else ifPossible(() => unlinkSync(file));
  return statsOf(file) === undefined;
}

export function removeIfEmpty(folder: string): void {
  ifPossible(() => rmdirSync(folder));
}

function entriesIn(folder: string | Buffer): Dirent<Buffer>[] {
  return ifPossible(() => readdirSync(folder, { withFileTypes: true, encoding: 'buffer' })) ?? [];
}
