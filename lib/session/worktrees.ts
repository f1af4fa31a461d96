import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Launch } from '../runs/run.ts';
import { runsOnHost } from '../runtimes/registry.ts';
import { envModesOf } from '../system/env-modes.ts';
import { Failure } from '../system/errors.ts';
import { quoteCommand } from '../system/quote.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { isRestorable, listClosed } from '../worktree/closed/record.ts';

/** A launch's request, after its worktree has been made again if it was closed. */
export async function withOpenWorktree({ request, settings, worktree }: Launch): Promise<WorkspaceRequest> {
  const { workspace = '', config } = request;
  const location = worktree ?? worktreeByPath(workspace);
  if (!location || existsSync(path.join(location.top, '.git')) || !existsSync(location.main)) return request;
  const { name, top, main } = location;
  const { enterWorktree } = await import('../worktree/enter.ts');
  const { findRepository } = await import('../worktree/repository.ts');
  const repository = { ...findRepository(main), top, subfolder: path.relative(top, workspace) };
  const { forward = [] } = settings;
  const entry = { name, config, mayMake: true, needsContainer: !runsOnHost(request.runtime) };
  return {
    ...request,
    ...(await enterWorktree(repository, { ...entry, envModes: forward.flatMap(envModesOf) })),
  };
}

/** Finds the worktree of a launch that was made in one of our worktrees without --worktree, or stored without the worktree's name. */
function worktreeByPath(workspace: string): Launch['worktree'] {
  const [top, main, folderName] = /^(\/.*)-worktrees\/([^/]+)/s.exec(workspace) ?? [];
  if (!top || !main || !folderName || existsSync(workspace) || !existsSync(path.join(main, '.git'))) return undefined;
  const name = listClosed().find(({ folder }) => folder === top)?.name ?? folderName.replaceAll('__', '/');
  return { name, top, main };
}

/** Throws if a conversation's folder was in a worktree that is gone. */
export function refuseClosedWorktree(id: string, folder = ''): void {
  const [top, main, name, subfolder] = /^(\/.*)-worktrees\/([^/]+)(?=(.*))/s.exec(folder) ?? [];
  if (!top || !name || existsSync(top)) return;
  const worktree = ['codex-devpod', '-w', `${main}${subfolder}`, 'worktree'];
  const held = listClosed().find((closed) => closed.folder === top && isRestorable(closed));
  const commands = [
    ...(held ? [[...worktree, 'restore', held.name]] : []),
    [...worktree, 'open', held?.name ?? name.replaceAll('__', '/'), id],
  ];
  throw new Failure('closed-worktree', `This conversation ran in the worktree ${top}, which has been closed.`, {
    fix: `To ${held ? 'bring it back' : 'make it again'} and go on there, run:\n${commands.map(quoteCommand).join('\n')}`,
  });
}
