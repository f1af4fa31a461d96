import { spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { exitStatus, type StartOptions } from './processes.ts';

// A watcher waits on a pipe that only we hold. If the pipe closes without a word, we stopped the command or we died.
const WATCHER = `(
  trap '' HUP INT QUIT TERM
  read -r _ <&3 && exit
  kill $$ && sleep 2 && kill -9 $$
) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`;

export interface Tethered {
  /** Undefined in the foreground. */
  stderr: Readable | undefined;
  exited: Promise<number>;
  signal(name: NodeJS.Signals): void;
  /** Asks it to end, and makes it after two seconds. */
  stop(): void;
}

/** Starts a command that cannot outlive us, even if we are killed. In the foreground it has our terminal and stdio. */
export function startTethered(
  command: string,
  args: readonly string[],
  { foreground, ...options }: Omit<StartOptions, 'detached'> & { foreground: boolean },
): Tethered {
  const child = spawn('/bin/sh', ['-c', WATCHER, 'codex-devpod', command, ...args], {
    ...options,
    detached: !foreground,
    stdio: foreground ? ['inherit', 'inherit', 'inherit', 'pipe'] : ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const tether = (child.stdio[3] as Writable).on('error', () => undefined);
  child.once('exit', () => tether.end('\n'));
  return {
    stderr: child.stderr ?? undefined,
    exited: exitStatus(child),
    signal: (name) => void child.kill(name),
    stop: () => void tether.end(),
  };
}
