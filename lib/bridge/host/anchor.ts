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
  const fence = path.join(anchor, '.git');
  saving(fence, () => {
    // Ends the upward search of Codex and of git, which might otherwise find a repository in the home folder.
    writeFileSync(fence, '');
  });
  return realpathSync(anchor);
}
