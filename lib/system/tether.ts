import { type ChildProcess, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { atJobEnd, caller } from './caller.ts';
import { exitStatus, type Process, type StartOptions, withCallerDefaults } from './processes.ts';

// A watcher waits on a pipe that only we hold. A line means that the command ended by itself; the pipe's end means
// that we stopped it or died, even by SIGKILL.
const TETHER = `
target=\${1:-$$} scratch=$2 stopped=
shift 2
(
  trap '' HUP INT QUIT TERM
  read -r _ <&3 || { kill "$target" && stopped=1; }
  [ -z "$scratch" ] || rm -rf -- "$scratch"
  [ -z "$stopped" ] || { sleep 2; kill -KILL "$target"; }
) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`;

interface TetherOptions extends Omit<StartOptions, 'detached'> {
  /** The command's own children are ended with it. */
  withChildren?: boolean;
  /** A folder to remove when the command ends. */
  scratchFolder?: string;
}

export interface ForegroundProcess extends Pick<Process, 'exited' | 'stop'> {
  signal(name: NodeJS.Signals): void;
}

/** Starts a command that gets no signal from the terminal, and cannot outlive us. */
export function startTethered(command: string, args: readonly string[], options: TetherOptions): Process {
  const { child, ...control } = tether([command, ...args], ['pipe', 'pipe', 'pipe'], options);
  const stdin = (child.stdin as Writable).on('error', () => undefined);
  return { ...control, stdin, stdout: child.stdout as Readable, stderr: child.stderr as Readable };
}

/**
 * Starts a command on our own terminal, stdin, stdout and stderr. It cannot outlive us. With `pipesTerminalOutput`,
 * each of stdout and stderr that is a terminal comes to us instead.
 */
export function startInForeground(
  command: string,
  args: readonly string[],
  { pipesTerminalOutput = false, ...options }: Omit<StartOptions, 'detached'> & { pipesTerminalOutput?: boolean } = {},
): ForegroundProcess & Pick<ChildProcess, 'stdout' | 'stderr'> {
  const { stdout, stderr } = caller().stdio;
  const outputs = [stdout, stderr].map(({ isTTY }) => (pipesTerminalOutput && isTTY ? 'pipe' : 'inherit'));
  const { child, ...control } = tether([command, ...args], ['inherit', ...outputs], options);
  return { ...control, stdout: child.stdout, stderr: child.stderr, signal: (name) => void child.kill(name) };
}

function tether(
  words: string[],
  streams: ('pipe' | 'inherit')[],
  { withChildren, scratchFolder = '', ...options }: TetherOptions,
): Pick<Process, 'exited' | 'stop'> & { child: ChildProcess } {
  const args = ['-c', TETHER, 'sh', withChildren ? '0' : '', scratchFolder, ...words];
  const child = spawn('/bin/sh', args, {
    ...withCallerDefaults(options),
    stdio: [...streams, 'pipe'],
    detached: streams[0] === 'pipe',
  });
  const pipe = (child.stdio[3] as Writable).on('error', () => undefined);
  child.once('exit', () => pipe.end('\n', () => pipe.destroy()));
  const stop = (): void => void pipe.destroy();
  pipe.once('close', atJobEnd(stop));
  return { child, exited: exitStatus(child), stop };
}
