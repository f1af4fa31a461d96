import path from 'node:path';
import { caller } from '../system/caller.ts';
import { listFolder, peek, readUpTo } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { realPath, xdgFolder } from '../system/paths.ts';

const VARIABLES = ['CONTAINER_HOST', 'CONTAINER_CONNECTION', 'CONTAINERS_CONF', 'CONTAINERS_STORAGE_CONF'];
const USER_SETTINGS = /\/(storage\.conf|containers\.conf|podman-connections\.json)[^/]*$/;
const SYSTEM_SETTINGS = ['/etc/containers', '/usr/share/containers'];
const MOVES_STORAGE = /^\s*(rootless_storage_path\s*=|remote\s*=\s*true)/m;

/**
 * Whether this is a rootless Podman that has no containers, as told from its storage. Any Podman command, even `ps`,
 * leaves a process behind that holds its user namespace.
 */
export function isUnusedPodman(executable: string): boolean {
  if (process.platform !== 'linux' || process.getuid?.() === 0 || !usesDefaultStorage(executable)) return false;
  const stores = listFolder(path.join(xdgFolder('DATA'), 'containers/storage'));
  const entries = stores.filter((store) => store.endsWith('-containers')).flatMap(listFolder);
  return !entries.some((entry) => /\/[\da-f]{64}$/.test(entry));
}

/** A wrapper, a remote client or a setting may keep the containers anywhere. */
function usesDefaultStorage(executable: string): boolean {
  const isProgram = ifPossible(() => readUpTo(executable, 4).toString('latin1')) === '\x7fELF';
  const systemFiles = SYSTEM_SETTINGS.flatMap((folder) => [`${folder}/storage.conf`, `${folder}/containers.conf`]);
  return (
    isProgram &&
    path.basename(realPath(executable)) === 'podman' &&
    !VARIABLES.some((name) => caller().env[name]) &&
    !listFolder(path.join(xdgFolder('CONFIG'), 'containers')).some((file) => USER_SETTINGS.test(file)) &&
    !systemFiles.some((file) => MOVES_STORAGE.test(peek(file)?.toString() ?? ''))
  );
}
