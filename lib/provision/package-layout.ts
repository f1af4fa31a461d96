import { readFileSync } from 'node:fs';
import path from 'node:path';
import { hostPath } from '../system/paths.ts';

// Codex finds its helpers relative to its executable, so these paths are the same on both sides.
export const EXECUTABLE = 'bin/codex';
const MANIFEST = 'codex-package.json';

/** All that exec-server uses. Packages for macOS have no bwrap. */
export const WORKSPACE_FILES = [MANIFEST, 'codex-path/rg', 'codex-resources/bwrap', EXECUTABLE];

export interface CodexPackage {
  folder: string;
  triple: string;
}

/** The package that an executable belongs to, if it is in one. */
export function packageAround(executable: string): CodexPackage | undefined {
  if (!executable.endsWith(`/${EXECUTABLE}`)) return undefined;
  const folder = hostPath(executable, '../..');
  try {
    const { target } = JSON.parse(readFileSync(path.join(folder, MANIFEST), 'utf8')) as { target: unknown };
    return typeof target === 'string' ? { folder, triple: target } : undefined;
  } catch {
    return undefined;
  }
}
