import path from 'node:path';
import { localLink } from '../../link/local-link.ts';
import { workspacePath } from '../../system/paths.ts';
import { REMOTE_ACCOUNT } from '../../workspace/abilities.ts';
import type { WorkspaceRequest, WorkspaceTarget } from '../../workspace/workspace.ts';
import { realFolder } from '../devcontainer/project.ts';

const abilities = { ...REMOTE_ACCOUNT, isHost: true };

/** A folder on the host itself. Only `--runtime local` leads here. */
export function localTarget(request: WorkspaceRequest): WorkspaceTarget {
  const folder = realFolder(request.workspace ?? '.');
  return {
    key: `local:${folder}`,
    name: path.basename(folder) || folder,
    request: { ...request, workspace: folder },
    abilities,
    open: () =>
      Promise.resolve({
        abilities,
        link: localLink(),
        directory: workspacePath(folder, request.workdir ?? '.'),
        environment: {},
        environmentProbe: 'none',
        hostFolder: folder,
      }),
  };
}
