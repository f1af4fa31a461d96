import { mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { caller } from '../system/caller.ts';
import { withDeadline } from '../system/deadline.ts';
import { canAsk, note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { dependOn } from '../system/files.ts';
import { homeFolder, temporaryFolder } from '../system/paths.ts';
import { findOnPath, keepTail, type Process, start } from '../system/processes.ts';
import { quoteCommand } from '../system/quote.ts';
import { startInForeground, startTethered } from '../system/tether.ts';
import { type Link, LOADER } from './link.ts';
import { serveAskpass } from './ssh-askpass.ts';
import {
  CONNECTION_OPTIONS,
  explainSshFailure,
  hasHostKeyChanged,
  type SshDestination,
  sshArguments,
} from './ssh-destination.ts';

const CONNECTED = 'codex-devpod-connected';
const UNATTENDED_LIMIT_MS = 60_000;
const ATTENDED_LIMIT_MS = 600_000;
const SHOW_MESSAGES_AFTER_MS = 2000;
/** A socket's path holds 104 bytes on macOS, and OpenSSH adds a suffix while it binds. */
const LONGEST_TEMPORARY_FOLDER = 56;

const MASTER_OPTIONS = [
  ...CONNECTION_OPTIONS,
  'ControlMaster=yes',
  'ControlPersist=no',
  // Runs once we are signed in and the socket is ready.
  'PermitLocalCommand=yes',
  `LocalCommand=echo ${CONNECTED}`,
  'LogLevel=INFO',
];

/**
 * One connection, held by the user's own OpenSSH client on a private control socket. That client knows all of
 * their config and keys; each command then costs a short-lived `ssh` that hands its streams to it.
 */
export async function sshLink(destination: SshDestination): Promise<Link> {
  const ssh = findOnPath('ssh');
  if (!ssh) throw new Failure('no-ssh', 'There is no `ssh` on PATH.', { fix: 'Install the OpenSSH client.' });

  dependOn(path.join(homeFolder(), '.ssh/config'));
  const folder = makeSocketFolder();
  const socket = ['-S', path.join(folder, 'ssh')];
  const askpass = canAsk()
    ? await serveAskpass(folder).catch((error: unknown) => {
        rmSync(folder, { recursive: true });
        throw error;
      })
    : undefined;
  const options = [...MASTER_OPTIONS, ...(askpass ? [] : ['BatchMode=yes'])].flatMap((option) => ['-o', option]);
  const master = startTethered(ssh, ['-N', ...socket, ...options, ...sshArguments(destination)], {
    env: { ...caller().env, SSH_ASKPASS_REQUIRE: 'never', ...askpass?.environment },
    withChildren: true,
    scratchFolder: folder,
  });
  const close = async (): Promise<void> => {
    master.stop();
    await master.exited;
  };

  const messages = keepTail(master.stderr);
  const stopShowing = askpass && showWhenSlow(master, messages);
  try {
    const limitMs = askpass ? ATTENDED_LIMIT_MS : UNATTENDED_LIMIT_MS;
    const late = (): Failure => explainSshFailure(destination, `No answer within ${limitMs / 1000} s.\n${messages()}`);
    const outcome = Promise.race([connects(master), ...(askpass ? [askpass.cancelled] : [])]);
    const isConnected = await withDeadline(outcome, limitMs, late);
    // With `StrictHostKeyChecking no`, ssh only warns.
    if (!isConnected || hasHostKeyChanged(messages())) throw explainSshFailure(destination, messages());
  } catch (error) {
    await close();
    throw error;
  } finally {
    stopShowing?.();
    askpass?.close();
  }

  // No config and no variables, so nothing to forward; and with the master gone it fails instead of dialling.
  const channel = (flags: string[], command: readonly string[]): string[] => [
    ...['-F', '/dev/null', ...socket, '-o', 'ProxyCommand=false', ...flags],
    ...['workspace', quoteCommand(command)],
  ];
  const env = { PATH: caller().env.PATH };
  return {
    startLoader: () => Promise.resolve(start(ssh, channel(['-T'], LOADER), { env, detached: true })),
    startOnTerminal: (command) =>
      Promise.resolve(startInForeground(ssh, channel(['-tt', '-q', '-e', 'none'], command), { env })),
    close,
  };
}

function makeSocketFolder(): string {
  const isUsable = temporaryFolder().length <= LONGEST_TEMPORARY_FOLDER && /^[\w/.-]+$/.test(temporaryFolder());
  return mkdtempSync(path.join(isUsable ? temporaryFolder() : '/tmp', 'codex-devpod-'));
}

function connects(master: Process): Promise<boolean> {
  return new Promise((resolve, reject) => {
    createInterface(master.stdout).on('line', (line) => line.endsWith(CONNECTED) && resolve(true));
    // The master's last message may still be in the pipe, which a proxy command can hold open.
    master.exited.then(() => setTimeout(resolve, 50, false), reject);
  });
}

/** A server or proxy that waits for a sign-in in the browser says so on stderr. */
function showWhenSlow(master: Process, messages: () => string): () => void {
  const show = (text: string): void => {
    if (text.trim()) note(text.trim());
  };
  const timer = setTimeout(() => {
    show(messages());
    master.stderr.on('data', show);
  }, SHOW_MESSAGES_AFTER_MS);
  return () => {
    clearTimeout(timer);
    master.stderr.off('data', show);
  };
}
