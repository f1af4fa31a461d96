import { ownerOf } from '../../runtimes/devcontainer/project.ts';
import { podToolNamed } from '../../runtimes/devpod/tools.ts';
import type { Settings } from '../../settings/table.ts';
import { envModesOf } from '../../system/env-modes.ts';
import { usageFailure } from '../../system/errors.ts';
import { enterWorktree } from '../../worktree/enter.ts';
import { findRepository, type Repository } from '../../worktree/repository.ts';
import type { Invocation } from '../command.ts';

/** The same command, as if the user had named the worktree's folder for its workspace. */
export async function inWorktree(invocation: Invocation, name: string, mayMake: boolean): Promise<Invocation> {
  const { options, typed } = invocation;
  const tool = podToolNamed(options.runtime);
  if (tool) {
    throw usageFailure(
      `Git would not work in a worktree's ${tool.title} workspace.`,
      'Use --runtime docker or podman.',
    );
  }
  const place = await enterWorktree(repositoryOf(options), {
    name,
    mayMake,
    config: options.config,
    envModes: options.forward?.flatMap(envModesOf) ?? [],
    needsContainer: mayMake && options.runtime !== 'local',
  });
  return { ...invocation, options: { ...options, ...place }, typed: { ...typed, workspace: place.workspace } };
}

export function repositoryOf({ workspace, config }: Settings): Repository {
  if (workspace !== undefined && /^(ssh|devpod|devsy|docker):/i.test(workspace)) {
    throw usageFailure(`Worktrees need a repository on this machine, not ${workspace}.`, 'Name its folder.');
  }
  return findRepository(workspace ?? (config && ownerOf(config)) ?? '.');
}

export function nameIn({ operands: [name] }: Invocation, command: string): string {
  if (name) return name;
  throw usageFailure(`worktree ${command} needs a name.`, 'Run `codex-devpod worktree list` for those that exist.');
}
