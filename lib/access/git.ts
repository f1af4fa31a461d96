import { setTimeout as sleep } from 'node:timers/promises';
import gitDefaultsScript from '../../remote-scripts/git-defaults.sh';
import { dependOn } from '../system/files.ts';
import { homeFolder, hostPath, xdgFolder } from '../system/paths.ts';
import { findOnPath, run } from '../system/processes.ts';
import { assignments, quote } from '../system/quote.ts';
import type { Workspace } from '../workspace/workspace.ts';

const LOOK_UP_LIMIT_MS = 3000;

export interface GitIdentity {
  name: string;
  email: string;
}

/** What the host's git would commit as in this folder. `git config` only reads: no hook or fsmonitor runs. */
export async function gitIdentity(folder: string): Promise<GitIdentity> {
  // Starting a process blocks us for milliseconds, so the request that starts the workspace's command goes first.
  await sleep(0);
  const git = findOnPath('git');
  const args = ['-C', folder, 'config', '--null', '--show-origin', '--get-regexp', String.raw`^user\.(name|email)$`];
  const outcome = git ? await run(git, args, { timeoutMs: LOOK_UP_LIMIT_MS }).catch(() => undefined) : undefined;
  const entries = outcome?.stdout.split('\0').map((entry) => entry.split('\n')) ?? [];
  const origins = entries.flatMap(([origin = '']) => /^file:(.*)/.exec(origin)?.[1] ?? []);
  const usual = [hostPath(homeFolder(), '.gitconfig'), hostPath(xdgFolder('CONFIG'), 'git/config'), '.git/config'];
  for (const file of [...usual, ...origins]) dependOn(hostPath(folder, file));
  const valueOf = (name: string): string => entries.findLast(([key]) => key === name)?.[1] ?? '';
  return { name: valueOf('user.name'), email: valueOf('user.email') };
}

export function gitSetUp({ abilities, ownGit }: Workspace, { name, email }: GitIdentity): string {
  // Outside a container nothing is mounted, and another owner is another person.
  const variables = { git_name: name, git_email: email, git_trusts_project: abilities.isContainer ? 'yes' : '' };
  return assignments({ ...variables, git_is_own: ownGit ? 'yes' : '' }) + gitDefaultsScript;
}

/** A shell line that gives git these settings, each as `key=value`, after any that the session has already. */
export function addGitSettings(settings: string[]): string {
  const parameters = settings.map((setting) => `'${setting}'`).join(' ');
  return `export GIT_CONFIG_PARAMETERS="\${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }"${quote(parameters)}`;
}
