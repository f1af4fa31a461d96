import { createHash } from 'node:crypto';
import {
  appendFileSync,
  createReadStream,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { saving } from '../system/files.ts';
import { type Contents, gzipPieces, tarPieces } from './archive.ts';
import { bundleFolder, makeDraftFolder, pruneBundles, remove } from './cache.ts';

interface Facts {
  /** SHA-256 of the archive before compression. */
  checksum: string;
  unpackedBytes: number;
}

/** What a workspace needs of one Codex, as a compressed tar archive. */
export interface Bundle extends Facts {
  read(): AsyncIterable<Buffer>;
  /** Only a bundle from the cache has it. */
  discard?: () => void;
}

const ARCHIVE = 'codex.tar.gz';
const FACTS = 'bundle.json';

export function cachedBundle(name: string): Bundle | undefined {
  const folder = bundleFolder(name);
  try {
    const { checksum, unpackedBytes } = JSON.parse(readFileSync(path.join(folder, FACTS), 'utf8')) as Facts;
    if (!checksum || !unpackedBytes || statSync(path.join(folder, ARCHIVE)).size === 0) return undefined;
    utimesSync(folder, new Date(), new Date());
    return {
      checksum,
      unpackedBytes,
      read: () => createReadStream(path.join(folder, ARCHIVE), { highWaterMark: 2 ** 20 }),
      discard: () => remove(folder),
    };
  } catch {
    return undefined;
  }
}

/** A bundle that is compressed while it is read. Once read to the end, it is in the cache under `name`. */
export async function freshBundle(name: string, contents: Contents): Promise<Bundle> {
  const hash = createHash('sha256');
  let unpackedBytes = 0;
  for await (const piece of tarPieces(contents)) {
    hash.update(piece);
    unpackedBytes += piece.length;
  }
  const facts = { checksum: hash.digest('hex'), unpackedBytes };
  return { ...facts, read: () => keeping(gzipPieces(tarPieces(contents)), name, facts) };
}

async function* keeping(members: AsyncIterable<Buffer>, name: string, facts: Facts): AsyncGenerator<Buffer> {
  const draft = makeDraftFolder();
  const folder = bundleFolder(name);
  let isWhole = true;
  // A full cache disk, or another run that got there first, costs only the copy.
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
      if (!cachedBundle(name)) remove(folder);
      renameSync(draft, folder);
      pruneBundles();
    });
  } finally {
    remove(draft);
  }
}
