import { closingOnFailure, type Link, LOADER, startScript } from '../../link/link.ts';
import { readReports, withReports } from '../../link/reports.ts';
import { keepSpareLoader } from '../../link/spare-loader.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath, type WorkspacePath } from '../../system/paths.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeTarget, RuntimeWorkspace } from '../runtime.ts';
import { parseSshAddress, type SshAddress } from './address.ts';

const HOME_LIMIT_MS = 30_000;

export async function sshTarget(request: WorkspaceRequest): Promise<RuntimeTarget> {
  const address = parseSshAddress(request.workspace ?? '', request.user);
  const { user, host, port, directory } = address;
  return {
    key: `ssh:${JSON.stringify([user, host, port, directory])}`,
    name: `${user ? `${user}@` : ''}${host}${directory ? `:${directory}` : ''}`,
    request,
    open: () => open(address, request.workdir),
  };
}

async function open(address: SshAddress, workdir: string | undefined): Promise<RuntimeWorkspace> {
  const { sshLink } = await import('../../link/ssh-link.ts');
  const link = await sshLink(address);
  const directory = await closingOnFailure(link, () => resolveDirectory(link, address, workdir));
  return { link, directory, environment: {}, environmentProbe: 'loginInteractiveShell' };
}

async function resolveDirectory(link: Link, address: SshAddress, workdir?: string): Promise<WorkspacePath | undefined> {
  const steps = [address.directory?.replace(/^~/, '.'), workdir].filter((step) => step !== undefined);
  if (steps.length === 0) return undefined;
  const isAbsolute = steps.some((step) => step.startsWith('/'));
  return workspacePath(isAbsolute ? '/' : await findHome(link, address), ...steps);
}

/** After printing the home, the script becomes a loader again, so that the next script need not wait for a channel. */
async function findHome(link: Link, { host }: SshAddress): Promise<string> {
  const text = `report ready "$HOME"; exec ${quoteCommand(LOADER)}`;
  const running = await startScript(link, withReports({ text }));
  const log: Buffer[] = [];
  const keep = (chunk: Buffer): number => log.push(chunk);
  const logEnded = new Promise((ended) => running.stderr.on('data', keep).once('close', ended));
  const failure = (): Failure =>
    new Failure('no-home', `Cannot find the home folder on ${host}.\n${Buffer.concat(log).toString()}`.trim(), {
      fix: 'Check that the account has a POSIX shell, or give the whole path of the folder.',
    });
  const { ready: home } = await withDeadline(readReports(running.stdout), HOME_LIMIT_MS, failure);
  if (!home?.startsWith('/')) {
    running.stdin.end();
    await withDeadline(logEnded, HOME_LIMIT_MS, failure);
    throw failure();
  }
  running.stderr.off('data', keep);
  keepSpareLoader(link, () => Promise.resolve(running));
  return home;
}
