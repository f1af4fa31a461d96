import { chmodSync, mkdirSync } from 'node:fs';
import { saving } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import type { Bind } from './binds.ts';

export const SHARED_CODEX_TARGET = '/opt/codex-devpod';

/** The folder is outside the cache, which people delete: a container cannot restart without the source of a mount. */
export function sharedCodexFolder(): string {
  return statePath('shared-codex-v1');
}

/**
 * A read-only mount for a new container on an engine that sees this machine's files. Provisioning puts each verified
 * Codex there once, instead of sending it to every container.
 */
export function sharedCodexMount(): Bind {
  const source = sharedCodexFolder();
  saving(source, () => {
    mkdirSync(source, { recursive: true });
    // The container's user may have any uid.
    chmodSync(source, 0o755);
  });
  return { source, target: SHARED_CODEX_TARGET, isReadOnly: true };
}
