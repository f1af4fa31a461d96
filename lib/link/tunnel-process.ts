import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { exitStatus, type Process, type StartOptions } from '../system/processes.ts';

// A watcher waits on a pipe that only we hold. A line means that the command ended by itself; the pipe's end means
// that we stopped it or died, even by SIGKILL.
const TETHER = `
scratch=$1
shift
(
  trap '' TERM
  read -r _ <&3 || { kill 0; stopped=1; }
  [ -z "$scratch" ] || rm -rf -- "$scratch"
  [ -z "$stopped" ] || { sleep 2; kill -KILL 0; }
) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`;

/**
 * Starts `ssh` or `devpod` out of the terminal's reach. Neither it nor the proxies that it starts can outlive us.
 * `scratchFolder` is removed when it ends.
 */
export function startTunnelProcess(
  command: string,
  args: readonly string[],
  { scratchFolder = '', ...options }: Omit<StartOptions, 'detached'> & { scratchFolder?: string },
): Process {
  const child = spawn('/bin/sh', ['-c', TETHER, 'sh', scratchFolder, command, ...args], {
    ...options,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const { stdin, stdout, stderr } = child;
  const tether = child.stdio[3] as Writable;
  for (const stream of [stdin, tether]) stream.on('error', () => undefined);
  child.once('exit', () => tether.end('\n', () => tether.destroy()));
  return { stdin, stdout, stderr, exited: exitStatus(child), stop: () => tether.destroy() };
}
