import { existsSync } from 'node:fs';
import { isAddress, requireWorktreeSupport, runsOnHost } from '../../runtimes/registry.ts';
import { startFolderOf } from '../../runtimes/select.ts';
import type { Invocation, Settings } from '../../settings/table.ts';
import { envModesOf } from '../../system/env-modes.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { quoteCommand } from '../../system/quote.ts';
import { isRestorable, listClosed } from '../../worktree/closed/record.ts';
import { enterWorktree } from '../../worktree/enter.ts';
import { findRepository, type Repository } from '../../worktree/repository.ts';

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
