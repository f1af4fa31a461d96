import { createHash } from 'node:crypto';
import { chmodSync, constants, existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar/extract';
import { withLock } from '../store/lock.ts';
import { note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { sharedCodexFolder } from '../workspace/shared-codex.ts';
import type { ArchiveContents } from './archive.ts';
import type { Bundle } from './bundle.ts';
import { newestFirst, removePath } from './cache.ts';
import type { HostCodex } from './host-codex.ts';
import { bundleFor, hostContents } from './sources.ts';
import type { CodexTarget } from './targets.ts';

const KEPT_VERSIONS = 3;

/** Puts a Codex in the folder that our containers mount: the host's own files, or a verified download. */
export function shareCodex(name: string, host: HostCodex, version: string, target: CodexTarget): Promise<void> {
  const root = sharedCodexFolder();
  const folder = path.join(root, name);
  const publish = async (): Promise<void> => {
    if (existsSync(folder)) return;
    note('Preparing Codex, once for all the containers to come.');
    const draft = path.join(root, '.draft');
    removePath(draft);
    try {
      mkdirSync(draft);
      const own = hostContents(host, version, target);
      if (own) await copy(own, draft);
      else await unpack(await bundleFor(host, version, target), draft);
      openToAll(draft);
      renameSync(draft, folder);
    } finally {
      removePath(draft);
    }
    newestFirst(root).slice(KEPT_VERSIONS).forEach(removePath);
  };
  return withLock(root, publish, { activity: 'preparing Codex' });
}

async function copy(contents: ArchiveContents, folder: string): Promise<void> {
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

/** The container's user may have any uid, so our umask must not apply. */
function openToAll(entry: string): void {
  chmodSync(entry, 0o755);
  if (statSync(entry).isDirectory()) listFolder(entry).forEach(openToAll);
}
