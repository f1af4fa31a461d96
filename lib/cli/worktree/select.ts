import { isAddress, requireWorktreeSupport, runsOnHost } from '../../runtimes/registry.ts';
import { startFolderOf } from '../../runtimes/select.ts';
import type { Settings } from '../../settings/table.ts';
import { envModesOf } from '../../system/env-modes.ts';
import { usageFailure } from '../../system/errors.ts';
import { enterWorktree } from '../../worktree/enter.ts';
import { findRepository, type Repository } from '../../worktree/repository.ts';
import type { Invocation } from '../command.ts';

/** The same command, as if the user had named the worktree's folder for its workspace. */
export async function inWorktree(invocation: Invocation, name: string, mayMake: boolean): Promise<Invocation> {
  const { options, typed } = invocation;
  requireWorktreeSupport(options.runtime);
  const place = await enterWorktree(repositoryOf(options), {
    name,
    mayMake,
    config: options.config,
    envModes: options.forward?.flatMap(envModesOf) ?? [],
    needsContainer: mayMake && !runsOnHost(options.runtime),
  });
  return { ...invocation, options: { ...options, ...place }, typed: { ...typed, workspace: place.workspace } };
}

export function repositoryOf({ workspace, config }: Settings): Repository {
  if (workspace !== undefined && isAddress(workspace)) {
    throw usageFailure(`Worktrees need a repository on this machine, not ${workspace}.`, 'Name its folder.');
  }
  return findRepository(startFolderOf({ workspace, config }));
}

export function nameIn({ operands: [name] }: Invocation, command: string): string {
  if (name) return name;
  throw usageFailure(`worktree ${command} needs a name.`, 'Run `codex-devpod worktree list` for those that exist.');
}
