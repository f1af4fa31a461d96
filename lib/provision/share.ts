import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar/extract';
import { Failure } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { sharedCodexFolder } from '../workspace/shared-codex.ts';
import type { Bundle } from './bundle.ts';
import { entriesOf, remove } from './cache.ts';
import type { Voice } from './voice.ts';

const KEPT_VERSIONS = 3;

/** Unpacks a bundle into the folder that our containers mount, and publishes it there if its checksum is right. */
export function shareCodex(name: string, getBundle: () => Promise<Bundle>, voice: Voice): Promise<void> {
  const root = sharedCodexFolder();
  const folder = path.join(root, name);
  const publish = async (): Promise<void> => {
    if (existsSync(folder)) return;
    voice.note('Unpacking Codex, once for all the containers to come.');
    const draft = path.join(root, '.draft');
    remove(draft);
    try {
      mkdirSync(draft);
      await unpack(await getBundle(), draft);
      openToAll(draft);
      renameSync(draft, folder);
    } finally {
      remove(draft);
    }
    const newestFirst = entriesOf(root).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    newestFirst.slice(KEPT_VERSIONS).forEach(remove);
  };
  return withLock(root, publish, { activity: 'unpacking Codex', isQuiet: voice.isQuiet });
}

async function unpack(bundle: Bundle, folder: string): Promise<void> {
  const hash = createHash('sha256');
  const archive = createGunzip({ chunkSize: 2 ** 20 }).on('data', (piece: Buffer) => hash.update(piece));
  const unpacker = extract({ cwd: folder, strict: true, preserveOwner: false, noMtime: true, sync: true });
  await pipeline(bundle.read(), archive, unpacker);
  if (hash.digest('hex') === bundle.checksum) return;
  throw new Failure('damaged-upload', 'The cached copy of Codex is damaged.', { fix: 'Run `codex-devpod clean`.' });
}

/** Whatever our umask is: the container's user may have any uid. */
function openToAll(entry: string): void {
  chmodSync(entry, 0o755);
  if (statSync(entry).isDirectory()) entriesOf(entry).forEach(openToAll);
}
