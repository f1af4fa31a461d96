import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Launch } from '../runs/run.ts';
import { runsOnHost } from '../runtimes/registry.ts';
import type { Settings } from '../settings/table.ts';
import { envModesOf } from '../system/env-modes.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { listClosed } from '../worktree/closed/record.ts';

/** A launch's request, after its worktree has been made again if it was closed. */
export async function withOpenWorktree({ request, settings, worktree }: Launch): Promise<WorkspaceRequest> {
  const { workspace = '', config } = request;
  const place = worktree ?? placeByPath(workspace);
  if (!place || existsSync(path.join(place.top, '.git')) || !existsSync(place.main)) return request;
  const { name, top, main } = place;
  const { enterWorktree } = await import('../worktree/enter.ts');
  const { findRepository } = await import('../worktree/repository.ts');
  const repository = { ...findRepository(main), top, subfolder: path.relative(top, workspace) };
  const { forward = [] } = settings as Settings;
  const entry = { name, config, mayMake: true, needsContainer: !runsOnHost(request.runtime) };
  return {
    ...request,
    ...(await enterWorktree(repository, { ...entry, envModes: forward.flatMap(envModesOf) })),
  };
}

/** For a launch that was made in one of our worktrees without --worktree, or stored without the worktree's name. */
function placeByPath(workspace: string): Launch['worktree'] {
  const [top, main, folderName] = /^(\/.*)-worktrees\/([^/]+)/s.exec(workspace) ?? [];
  if (!top || !main || !folderName || existsSync(workspace) || !existsSync(path.join(main, '.git'))) return undefined;
  const name = listClosed().find(({ folder }) => folder === top)?.name ?? folderName.replaceAll('__', '/');
  return { name, top, main };
}
