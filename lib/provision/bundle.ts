import { createHash } from 'node:crypto';
import { appendFileSync, createReadStream, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { readText, saving } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { type ArchiveContents, gzipPieces, tarPieces } from './archive.ts';
import { bundleFolder, makeDraftFolder, pruneBundles, removePath } from './cache.ts';

interface BundleFacts {
  /** SHA-256 of the archive before compression. */
  checksum: string;
  unpackedBytes: number;
}

/** What a workspace needs of one Codex, as a compressed tar archive. */
export interface Bundle extends BundleFacts {
  read(): AsyncIterable<Buffer>;
  /** Removes the bundle from the cache. A fresh bundle has no such function. */
  discard?: () => void;
}

const ARCHIVE = 'codex.tar.gz';
const FACTS = 'bundle.json';

export function cachedBundle(name: string): Bundle | undefined {
  const folder = bundleFolder(name);
  return ifPossible(() => {
    const { checksum, unpackedBytes } = JSON.parse(readText(path.join(folder, FACTS)) ?? '') as BundleFacts;
    if (!checksum || !unpackedBytes || statSync(path.join(folder, ARCHIVE)).size === 0) return undefined;
    utimesSync(folder, new Date(), new Date());
    return {
      checksum,
      unpackedBytes,
      read: () => createReadStream(path.join(folder, ARCHIVE), { highWaterMark: 2 ** 20 }),
      discard: () => removePath(folder),
    };
  });
}

/** A bundle that is compressed while it is read. Once read to the end, it is in the cache under `name`. */
export async function freshBundle(name: string, contents: ArchiveContents): Promise<Bundle> {
  const hash = createHash('sha256');
  let unpackedBytes = 0;
  for await (const piece of tarPieces(contents)) {
    hash.update(piece);
    unpackedBytes += piece.length;
  }
  const facts = { checksum: hash.digest('hex'), unpackedBytes };
  return { ...facts, read: () => keeping(gzipPieces(tarPieces(contents)), name, facts) };
}

async function* keeping(members: AsyncIterable<Buffer>, name: string, facts: BundleFacts): AsyncGenerator<Buffer> {
  const draft = makeDraftFolder();
  const folder = bundleFolder(name);
  let isWhole = true;
  // If the cache's disk is full, or another process saved the bundle first, the upload still goes on.
  const save = (write: () => void): void => {
    try {
      if (isWhole) saving(folder, write);
    } catch {
      isWhole = false;
    }
  };
  try {
    for await (const member of members) {
      save(() => appendFileSync(path.join(draft, ARCHIVE), member));
      yield member;
    }
    save(() => {
      writeFileSync(path.join(draft, FACTS), JSON.stringify(facts));
      if (!cachedBundle(name)) removePath(folder);
      renameSync(draft, folder);
      pruneBundles();
    });
  } finally {
    removePath(draft);
  }
}
