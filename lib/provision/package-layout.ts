import { readText } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { parseObject } from '../system/fields.ts';
import { hostPath } from '../system/paths.ts';
import path from 'node:path';

// Codex finds its helpers relative to its executable, so these paths are the same on both sides.
export const EXECUTABLE = 'bin/codex';
const MANIFEST = 'codex-package.json';

/** The files that exec-server needs. Packages for macOS have no bwrap. */
export const WORKSPACE_FILES = [MANIFEST, 'codex-path/rg', 'codex-resources/bwrap', EXECUTABLE];

export interface CodexPackage {
  folder: string;
  triple: string;
}

/** The package that an executable belongs to, if it is in one. */
export function packageAround(executable: string): CodexPackage | undefined {
  if (!executable.endsWith(`/${EXECUTABLE}`)) return undefined;
  const folder = hostPath(executable, '../..');
  const triple = ifPossible(() => parseObject(readText(path.join(folder, MANIFEST))))?.target;
  return typeof triple === 'string' ? { folder, triple } : undefined;
}
