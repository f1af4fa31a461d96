import { createReadStream, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Header } from 'tar/header';

/** Each name in the archive, and the host file that it is read from. */
export type ArchiveContents = [name: string, file: string][];

const BLOCK_BYTES = 512;
const PIECE_BYTES = 2 ** 20;
/** Gzip's level 2 is as quick as level 1, and compresses better. A higher level would be slower than a fast link. */
const LEVEL = 2;

/** A tar archive that depends only on the files' names and bytes, so that its checksum identifies them. */
export async function* tarPieces(contents: ArchiveContents): AsyncGenerator<Buffer> {
  for (const [name, file] of contents) {
    const { size } = statSync(file);
    const header = Buffer.alloc(BLOCK_BYTES);
    new Header({ path: name, type: 'File', mode: 0o755, uid: 0, gid: 0, size, mtime: new Date(0) }).encode(header);
    yield header;
    yield* createReadStream(file, { highWaterMark: PIECE_BYTES });
    yield Buffer.alloc(-size & (BLOCK_BYTES - 1));
  }
  yield Buffer.alloc(2 * BLOCK_BYTES);
}

/** Compresses on several cores at once. Each piece becomes a gzip member, and every gunzip joins members up. */
export async function* gzipPieces(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const underWay: Promise<Buffer>[] = [];
  for await (const piece of pieces) {
    if (piece.length > 0) underWay.push(promisify(gzip)(piece, { level: LEVEL, chunkSize: PIECE_BYTES }));
    if (underWay.length > 2 * availableParallelism()) yield await underWay.shift()!;
  }
  for (const member of underWay) yield await member;
}
