import { existsSync } from 'node:fs';
import path from 'node:path';
import { realPath, type WorkspacePath, workspacePath } from '../system/paths.ts';
import { viewsOf } from './binds.ts';
import type { Workspace } from './workspace.ts';

/** Where the workspace sees a folder of the host. Undefined for a path that is not the host's, or is not mounted. */
export function mountedPath({ binds = [], directory }: Workspace, folder: string): WorkspacePath | undefined {
  if (!path.isAbsolute(folder) || !existsSync(folder)) return undefined;
  const targets = viewsOf(binds, realPath(folder)).map(({ target }) => target);
  const target = targets.find((one) => `${one}/`.startsWith(`${directory}/`)) ?? targets[0];
  return target === undefined ? undefined : workspacePath(target);
}
