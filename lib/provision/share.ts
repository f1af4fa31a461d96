import { createHash } from 'node:crypto';
import { chmodSync, constants, existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar/extract';
import { withLock } from '../store/lock.ts';
import { Failure } from '../system/errors.ts';
import { sharedCodexFolder } from '../workspace/shared-codex.ts';
import type { Contents } from './archive.ts';
import type { Bundle } from './bundle.ts';
import { entriesOf, remove } from './cache.ts';
import type { HostCodex } from './host-codex.ts';
import { bundleFor, hostContents } from './sources.ts';
import type { Target } from './targets.ts';
import type { Voice } from './voice.ts';

const KEPT_VERSIONS = 3;

interface Wanted {
  host: HostCodex;
  version: string;
  target: Target;
}

/** Puts a Codex in the folder that our containers mount: the host's own files, or a download with the right checksum. */
export function shareCodex(name: string, { host, version, target }: Wanted, voice: Voice): Promise<void> {
  const root = sharedCodexFolder();
  const folder = path.join(root, name);
  const publish = async (): Promise<void> => {
    if (existsSync(folder)) return;
    voice.note('Preparing Codex, once for all the containers to come.');
    const draft = path.join(root, '.draft');
    remove(draft);
    try {
      mkdirSync(draft);
      const own = hostContents(host, version, target);
      if (own) await copy(own, draft);
      else await unpack(await bundleFor(host, version, target, voice), draft);
      openToAll(draft);
      renameSync(draft, folder);
    } finally {
      remove(draft);
    }
    const newestFirst = entriesOf(root).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    newestFirst.slice(KEPT_VERSIONS).forEach(remove);
  };
  return withLock(root, publish, { activity: 'preparing Codex', isQuiet: voice.isQuiet });
}

async function copy(contents: Contents, folder: string): Promise<void> {
  for (const [name, file] of contents) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    await copyFile(file, path.join(folder, name), constants.COPYFILE_FICLONE);
  }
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
