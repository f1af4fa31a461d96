import { Duplex, PassThrough } from 'node:stream';
import { constants } from 'node:os';
import type { ClientChannel, ExecOptions } from 'ssh2';
import { withDeadline } from '../system/deadline.ts';
import { Failure, messageOf } from '../system/errors.ts';
import type { Process } from '../system/processes.ts';
import { quoteCommand } from '../system/quote.ts';
import { type Link, LINK_LOST, LOADER } from './link.ts';
import { joinTerminal, type TerminalSize, terminalSize } from './terminal.ts';

const KEEPALIVE_MS = 10_000;
const CHANNEL_LIMIT_MS = 30_000;

interface Channel extends Process {
  resize: (size: TerminalSize) => void;
}

/**
 * SSH over the stdin and stdout of `tunnel`, which the link then owns. The tunnel has already authenticated both
 * ends, so there is no key to offer or to check. Rejects if the tunnel ends first; the deadline is the caller's.
 */
export async function sshStreamLink(tunnel: Process, username: string): Promise<Link> {
  // Made before the wait: Node discards the unread output of a child that has exited.
  const sock = Duplex.from({ readable: tunnel.stdout, writable: tunnel.stdin }).on('error', () => undefined);
  const { default: ssh2 } = await import('ssh2');
  const client = new ssh2.Client();
  const running = new Set<() => void>();
  const ended = new Promise<void>((resolve) => {
    client.on('error', () => resolve()).on('close', resolve);
    tunnel.exited.then(() => resolve(), resolve);
  }).then(() => {
    tunnel.stop();
    sock.destroy();
    for (const abandon of running) abandon();
  });

  const ready = new Promise<void>((resolve) => client.once('ready', resolve));
  client.connect({ sock, username, authHandler: ['none'], readyTimeout: 0, keepaliveInterval: KEEPALIVE_MS });
  await Promise.race([ready, ended]);
  if (sock.destroyed) throw linkFailure('it has closed');

  const exec = async (command: readonly string[], options: ExecOptions): Promise<Channel> => {
    if (sock.destroyed) throw linkFailure('it has closed');
    const opening = new Promise<Channel>((resolve, reject) => {
      client.exec(quoteCommand(command), options, (error, channel) =>
        error ? reject(error) : resolve(asProcess(channel, running)),
      );
    }).catch((cause: unknown) => {
      throw linkFailure(messageOf(cause), cause);
    });
    return withDeadline(opening, CHANNEL_LIMIT_MS, () => linkFailure('it does not answer'));
  };
  return {
    startLoader: () => exec(LOADER, {}),
    async startOnTerminal(command) {
      const { rows, columns } = terminalSize();
      const { stdin, stdout, exited, stop, resize } = await exec(command, { pty: { rows, cols: columns } });
      const left = joinTerminal({ input: stdin, output: stdout }, resize);
      return { exited: left.then(() => exited), stop };
    },
    async close() {
      tunnel.stop();
      await ended;
    },
  };
}

/** Three separate streams, so that closing one leaves the others, as with a host process. */
function asProcess(channel: ClientChannel, running: Set<() => void>): Channel {
  const stdin = new PassThrough().on('error', () => undefined);
  stdin.pipe(channel).on('error', () => undefined);
  const stdout = channel.pipe(new PassThrough());
  const stderr = channel.stderr.pipe(new PassThrough());
  let settle: (status: number) => void;
  const exited = new Promise<number>((resolve) => (settle = resolve));
  const end = (status = LINK_LOST): void => {
    running.delete(end);
    stdin.destroy();
    settle(status);
  };
  running.add(end);
  channel.once('exit', (code: number | null, signal?: NodeJS.Signals) => {
    end(Math.min(code ?? 128 + (constants.signals[signal ?? 'SIGKILL'] || LINK_LOST), LINK_LOST));
  });
  channel.once('close', () => end());

  const stop = (): void => {
    channel.close();
    channel.unpipe(stdout).resume();
    channel.stderr.unpipe(stderr).resume();
    stdout.end();
    stderr.end();
    end();
  };
  return { stdin, stdout, stderr, exited, stop, resize: ({ rows, columns }) => channel.setWindow(rows, columns, 0, 0) };
}

function linkFailure(reason: string, cause?: unknown): Failure {
  return new Failure('link-lost', `Cannot use the connection to the workspace: ${reason}.`, {
    fix: 'Check that the workspace is running, then try again.',
    cause,
  });
}
