import { realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { saving } from '../../system/files.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';

/**
 * The folder that Codex on the host takes for the project. Were it given the workspace's path, it would read and
 * trust `.codex/` at that path on the host, and run hooks and git there.
 */
export function prepareAnchor(workspaceKey: string): string {
  const anchor = path.join(workspaceStateFolder(workspaceKey), 'anchor');
  makeFencedFolder(anchor);
  return realpathSync(anchor);
}

/** An empty `.git` ends the upward search of Codex and of git, which might find a repository in the home folder. */
export function makeFencedFolder(folder: string): void {
  const fence = path.join(folder, '.git');
  saving(fence, () => writeFileSync(fence, ''));
}
