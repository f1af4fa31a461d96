import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Link } from '../../link/link.ts';
import { sshStreamLink } from '../../link/ssh-stream-link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import { findOnPath, finish, keepTail, type Outcome, type Process } from '../../system/processes.ts';
import { startTethered } from '../../system/tether.ts';
import type { Progress } from '../../system/user.ts';
import { type DevpodCommand, devpodEnvironment, type EnvironmentPolicy } from './environment.ts';
import type { PodProvider } from './records.ts';
import type { DevpodSettings } from './settings.ts';
import { commandLine } from './tools.ts';

const STATUS_LIMIT_MS = 60_000;
const CONNECT_LIMIT_MS = 600_000;
const UP_LIMIT_MS = 3_600_000;

/** How `devpod` is run for one workspace. */
export interface Devpod extends EnvironmentPolicy {
  executable: string;
  configFile: string;
  id: string;
}

/** For a command that builds nothing and gets none of the project's variables. */
export function devpodFor({ tool, configFile }: DevpodSettings, id: string, { hasRemoteAgent }: PodProvider): Devpod {
  const executable = findOnPath(tool.name) ?? tool.name;
  return { tool, id, executable, configFile, hasRemoteAgent, offersLogins: false, approved: {} };
}

export async function isDevpodRunning(devpod: Devpod): Promise<boolean> {
  const { status, stdout, stderr } = await runDevpod(devpod, 'status', devpod.tool.jsonResult, STATUS_LIMIT_MS);
  const state = /"state":\s*"(\w+)"/.exec(stdout)?.[1];
  if (status !== 0 || !state) throw devpodFailure(devpod, 'look at', stdout + stderr);
  return state === 'Running';
}

/** Starts the workspace; `more` has the arguments that create or recreate it. */
export async function devpodUp(devpod: Devpod, more: string[], progress: Progress): Promise<void> {
  const args = ['--id', devpod.id, devpod.tool.noEditor, '--configure-ssh=false', ...more];
  const running = startDevpod(devpod, 'up', args);
  running.stdin.end();
  const log = follow(running.stdout, progress);
  const errors = follow(running.stderr, progress);
  const late = (): Failure => {
    running.stop();
    return devpodFailure(devpod, 'start', `${log()}\nIt did not finish within an hour.`);
  };
  const status = await withDeadline(running.exited, UP_LIMIT_MS, late);
  if (status !== 0) throw devpodFailure(devpod, 'start', `${log()}\n${errors()}`);
}

/** Stops or deletes the workspace, with its machine if it has one of its own. */
export async function endDevpod(devpod: Devpod, command: 'stop' | 'delete'): Promise<void> {
  const { status, stdout, stderr } = await runDevpod(devpod, command, [], CONNECT_LIMIT_MS);
  if (status !== 0) throw devpodFailure(devpod, command, stdout + stderr);
}

/** DevPod starts a stopped container by itself here, so the caller must be allowed to start it, or know that it runs. */
export async function connectToDevpod(devpod: Devpod, user: string, progress?: Progress): Promise<Link> {
  const tunnel = startDevpod(devpod, 'ssh', [
    ...['--stdio', '--start-services=false', '--agent-forwarding=false', '--gpg-agent-forwarding=false'],
    // DevPod pastes --workdir into a root shell unquoted, so the real directory travels with each script instead.
    ...['--workdir', '/', '--user', user, devpod.id],
  ]);
  const log = follow(tunnel.stderr, progress);
  const late = (): Failure => devpodFailure(devpod, 'connect to', `${log()}\nIt did not answer in time.`);
  try {
    return await withDeadline(sshStreamLink(tunnel, user), progress ? CONNECT_LIMIT_MS : STATUS_LIMIT_MS, late);
  } catch (error) {
    tunnel.stop();
    await tunnel.exited;
    throw hasCode(error, 'link-lost') ? devpodFailure(devpod, 'connect to', log()) : error;
  }
}

function runDevpod(devpod: Devpod, command: DevpodCommand, options: string[], limitMs: number): Promise<Outcome> {
  const running = startDevpod(devpod, command, [...options, devpod.id]);
  running.stdin.end();
  return finish(running, `\`${commandLine(devpod.tool, command)}\``, limitMs);
}

function startDevpod(devpod: Devpod, command: DevpodCommand, args: string[]): Process {
  const env = devpodEnvironment(command, devpod.configFile, devpod);
  // DevPod takes a workspace's name for a folder if there is one, so it must not run in the project.
  return startTethered(devpod.executable, [...devpod.tool.verbGroup, command, ...devpod.tool.plainLog, ...args], {
    env,
    cwd: '/',
    withChildren: true,
  });
}

/** Shows each line of a log as it comes, and keeps the end. */
function follow(stream: Readable, progress: Progress | undefined): () => string {
  if (progress) createInterface(stream).on('line', (line) => line.trim() && progress.update(line));
  return keepTail(stream);
}

function devpodFailure({ id, tool }: Devpod, verb: string, log: string): Failure {
  const fix = /permission denied|unauthori[sz]ed|credential|authenticat/i.test(log)
    ? `Secret variables and the SSH agent are kept from ${tool.title} wherever it would put them in the container. Give the ` +
      'provider its credentials in a file or a provider option, or with `IdentityAgent` in your SSH config.'
    : `Fix what ${tool.title} reports above; \`${commandLine(tool, 'status', id)}\` shows the workspace's state.`;
  return new Failure('devpod-failed', `${tool.title} could not ${verb} the workspace ${id}.\n${log.trim()}`.trim(), {
    fix,
  });
}
