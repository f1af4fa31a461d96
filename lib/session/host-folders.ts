import path from 'node:path';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';

/** The workspace's folders on the host. Some workspaces tell theirs only once they are open. */
export function hostFoldersOf({ mountedFolders = [], request }: WorkspaceTarget, workspace?: Workspace): string[] {
  const others = [request.workspace, workspace?.hostFolder].flatMap((folder = '') =>
    path.isAbsolute(folder) ? folder : [],
  );
  return [...mountedFolders, ...others];
}
