import path from 'node:path';
import { localLink } from '../../link/local-link.ts';
import { usageFailure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { localKey } from '../../workspace/keys.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { realFolder } from '../devcontainer/project.ts';
import type { RuntimeTarget } from '../runtime.ts';

export function localTarget(request: WorkspaceRequest): RuntimeTarget {
  const option = (['config', 'user'] as const).find((name) => request[name] !== undefined);
  if (option) throw usageFailure(`--${option} has no meaning with --runtime local.`, 'Leave one of them out.');
  const folder = realFolder(request.workspace ?? '.');
  return {
    key: localKey(folder),
    name: path.basename(folder) || folder,
    request: { ...request, workspace: folder },
    open: async () => ({
      link: localLink(),
      directory: workspacePath(folder, request.workdir ?? '.'),
      environment: {},
      environmentProbe: 'none',
      hostFolder: folder,
    }),
  };
}
