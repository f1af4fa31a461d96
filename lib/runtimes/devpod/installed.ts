import { statSync } from 'node:fs';
import { hostPath } from '../../system/paths.ts';
import { findOnPath } from '../../system/processes.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { POD_TOOLS, type PodTool, podToolNamed } from './tools.ts';

export function installedPodTools(): PodTool[] {
  return POD_TOOLS.filter(({ name }) => findOnPath(name));
}

/** A bare word is a folder if there is one. Without DevPod it can only be a mistyped folder. */
export function bareWorkspaceName({ workspace = '', runtime, config }: WorkspaceRequest): string | undefined {
  if (config !== undefined || !/^\w[\w-]*$/.test(workspace)) return undefined;
  if (statSync(hostPath(workspace), { throwIfNoEntry: false })?.isDirectory()) return undefined;
  return podToolNamed(runtime) || installedPodTools().length > 0 ? workspace : undefined;
}
