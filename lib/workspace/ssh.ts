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
    open: (options) => open(address, request.workdir, options),
  };
}

async function open(address: SshAddress, workdir: string | undefined, { mayStart }: OpenOptions): Promise<Workspace> {
  const { sshLink } = await import('../link/ssh-link.ts');
  const link = await sshLink(address, { mayAsk: mayStart });
  try {
    const directory = await resolveDirectory(link, address, workdir);
    return { runtime: 'ssh', link, directory, environment: {}, environmentProbe: 'loginInteractiveShell' };
  } catch (error) {
    await link.close();
    throw error;
  }
}

async function resolveDirectory(link: Link, address: SshAddress, workdir?: string): Promise<WorkspacePath | undefined> {
  const steps = [address.directory?.replace(/^~/, '.'), workdir].filter((step) => step !== undefined);
  if (steps.length === 0) return undefined;
  const isAbsolute = steps.some((step) => step.startsWith('/'));
  return workspacePath(isAbsolute ? '/' : await findHome(link, address), ...steps);
}

async function findHome(link: Link, { host }: SshAddress): Promise<string> {
  const { stdout, stderr } = await runScript(link, { text: String.raw`printf '\ncodex-devpod-home=%s\n' "$HOME"` });
  const home = /^codex-devpod-home=(\/.*)$/m.exec(stdout)?.[1];
  if (home !== undefined) return home;
  throw new Failure('no-home', `Cannot find the home folder on ${host}.\n${stderr}`.trim(), {
    fix: 'Check that the account has a POSIX shell, or give the whole path of the folder.',
  });
}
