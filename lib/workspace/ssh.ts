import { type Link, runScript } from '../link/link.ts';
import { Failure } from '../system/errors.ts';
import { type WorkspacePath, workspacePath } from '../system/paths.ts';
import { parseSshAddress, type SshAddress } from './ssh-address.ts';
import type { OpenOptions, Workspace, WorkspaceRequest, WorkspaceTarget } from './workspace.ts';

/** A folder on any host that the user's `ssh` reaches. */
export async function sshTarget(request: WorkspaceRequest): Promise<WorkspaceTarget> {
  const address = parseSshAddress(request.workspace ?? '', request.user);
  const { user, host, port, directory } = address;
  return {
    key: `ssh:${JSON.stringify([user, host, port, directory])}`,
    name: `${user ? `${user}@` : ''}${host}${directory ? `:${directory}` : ''}`,
    request,
    open: (options) => open(address, options),
  };
}

async function open(address: SshAddress, { mayStart }: OpenOptions): Promise<Workspace> {
  const { sshLink } = await import('../link/ssh-link.ts');
  const link = await sshLink(address, { mayAsk: mayStart });
  try {
    const directory = await resolveDirectory(link, address);
    return { runtime: 'ssh', link, directory, environment: {}, environmentProbe: 'loginInteractiveShell' };
  } catch (error) {
    await link.close();
    throw error;
  }
}

async function resolveDirectory(link: Link, { host, directory }: SshAddress): Promise<WorkspacePath | undefined> {
  if (directory === undefined) return undefined;
  if (!directory.startsWith('~/')) return workspacePath(directory);
  const { stdout, stderr } = await runScript(link, { text: String.raw`printf '\ncodex-devpod-home=%s\n' "$HOME"` });
  const home = /^codex-devpod-home=(\/.*)$/m.exec(stdout)?.[1];
  if (home !== undefined) return workspacePath(home, directory.slice(2));
  throw new Failure('no-home', `Cannot find the home folder on ${host}.\n${stderr}`.trim(), {
    fix: 'Check that the account has a POSIX shell, or give the whole path of the folder.',
  });
}
