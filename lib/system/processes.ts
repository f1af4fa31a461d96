import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { constants as os } from 'node:os';
import path from 'node:path';
import type { Duplex, Readable, Writable } from 'node:stream';
import { atJobEnd, caller } from './caller.ts';
import { Failure, messageOf } from './errors.ts';
import type { FailureCode } from './failure-codes.ts';
import { ifPossible } from './if-possible.ts';
import type { Program, RunningProgram } from './user.ts';

/** A running command, on the host or in a workspace. */
export interface Process extends RunningProgram {
  stdin: Writable;
}

export interface Outcome {
  status: number;
  stdout: string;
  stderr: string;
}

export interface StartOptions {
  cwd?: string;
  /** The whole environment. Default: the caller's. */
  env?: NodeJS.ProcessEnv;
  /** The command gets no Ctrl-C from the terminal, and cannot use the terminal. */
  detached?: boolean;
}

const KILL_AFTER_MS = 3000;
const OUTPUT_LIMIT_BYTES = 64 * 2 ** 20;

export function start(command: string, args: readonly string[], options: StartOptions = {}): Process {
  const child = spawn(command, args, withCallerDefaults(options));
  const stop = (): void => terminate(child);
  child.once('close', atJobEnd(stop));
  // If a child stops reading, its exit status tells us why.
  child.stdin.on('error', () => undefined);
  const { stdin, stdout, stderr } = child;
  return { stdin, stdout, stderr, exited: exitStatus(child), stop };
}

/** Starts a program that may ask on the user's terminal by itself, as `sudo` does. Its stdin is empty. */
export function startAttended(program: Program): RunningProgram {
  const { user } = caller();
  if (user.startProgram && user.canAsk()) return user.startProgram(program);
  const running = start(program.command, program.args, { cwd: program.cwd, env: program.env });
  running.stdin.end();
  return running;
}

/** Starts a command that may outlive us. Gives its process id, or undefined if it cannot start. */
export function startAndLeave(
  command: string,
  args: readonly string[],
  options: Omit<StartOptions, 'detached'> = {},
): number | undefined {
  const child = spawn(command, args, { ...withCallerDefaults(options), detached: true, stdio: 'ignore' });
  child.on('error', () => undefined).unref();
  return child.pid;
}

/** Starts a command that may outlive us, with its output in an open file and a socket to us as its descriptor 3. */
export function startConnected(
  command: string,
  args: readonly string[],
  logDescriptor: number,
  options: Omit<StartOptions, 'detached'>,
): { pid: number; socket: Duplex } {
  const stdio = ['ignore', logDescriptor, logDescriptor, 'pipe'] satisfies StdioOptions;
  const child = spawn(command, args, { ...withCallerDefaults(options), detached: true, stdio });
  const socket = child.stdio[3] as Duplex;
  child.on('error', () => socket.destroy()).unref();
  return { pid: child.pid ?? 0, socket };
}

/** Starts a command whose stdout and stderr go to an open file, where they still arrive if we end first. */
export function startLogging(
  command: string,
  args: readonly string[],
  logDescriptor: number,
  options: StartOptions & { dropsStdout?: boolean },
): ChildProcess {
  const stdout = options.dropsStdout ? 'ignore' : logDescriptor;
  return spawn(command, args, { ...withCallerDefaults(options), stdio: ['ignore', stdout, logDescriptor] });
}

/** A child starts in the caller's folder and environment, unless it is given others. That folder may have been deleted. */
export function withCallerDefaults({ env = caller().env, cwd, ...others }: StartOptions): StartOptions {
  caller().job.ended.throwIfAborted();
  return { ...others, env, cwd: cwd ?? ifPossible(() => realpathSync.native(caller().cwd())) ?? '/' };
}

/** Runs a host command to its end. A status other than 0 is the caller's to judge. */
export function run(
  command: string,
  args: readonly string[],
  {
    timeoutMs = 30_000,
    input,
    ...options
  }: StartOptions & { timeoutMs?: number; input?: string | Buffer | undefined } = {},
): Promise<Outcome> {
  const running = start(command, args, options);
  running.stdin.end(input);
  return finish(running, command, timeoutMs);
}

/** Whether a running process names a file in this folder. When `ps` cannot tell, the folder counts as in use. */
export function isInUse(folder: string): Promise<boolean> {
  return run('ps', ['-A', '-ww', '-o', 'args=']).then(
    ({ status, stdout }) => status !== 0 || stdout.includes(`${folder}/`),
    () => true,
  );
}

/** Collects a process's output, and stops it past the time or size limit. `name` is for messages. */
export function finish(running: RunningProgram, name: string, timeoutMs: number): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const giveUp = (code: FailureCode, problem: string): void => {
      running.stop();
      // A grandchild could hold the streams open, and keep us from exiting.
      for (const stream of [running.stdout, running.stderr]) stream.destroy();
      reject(new Failure(code, `${name} ${problem}.`, { fix: 'Check that it works by itself, then try again.' }));
    };
    const timer = setTimeout(giveUp, timeoutMs, 'timeout', `did not finish within ${timeoutMs / 1000} s`);
    let size = 0;
    const collect = (stream: Readable): Promise<string> =>
      new Promise((done) => {
        const chunks: Buffer[] = [];
        stream.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= OUTPUT_LIMIT_BYTES) chunks.push(chunk);
          else giveUp('too-much-output', `printed more than ${OUTPUT_LIMIT_BYTES / 2 ** 20} MiB`);
        });
        for (const event of ['end', 'close']) stream.once(event, () => done(Buffer.concat(chunks).toString()));
      });
    Promise.all([running.exited, collect(running.stdout), collect(running.stderr)])
      .then(([status, stdout, stderr]) => resolve({ status, stdout, stderr }), reject)
      .finally(() => clearTimeout(timer));
  });
}

const TAIL_CHARACTERS = 2000;

/** Drains a stream and keeps its end, to explain a failure later. */
export function keepTail(stream: Readable): () => string {
  let tail = '';
  stream.setEncoding('utf8').on('data', (text: string) => (tail = (tail + text).slice(-TAIL_CHARACTERS)));
  return () => tail.trim();
}

/** Looks for a program on PATH. Relative entries are passed over, since they would point into the project. */
export function findOnPath(name: string): string | undefined {
  return (caller().env.PATH ?? '')
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, name))
    .find(isExecutable);
}

/** A program that a setting names, by its absolute path or on PATH. Any other path would point into the project. */
export function findProgram(name: string): string | undefined {
  if (!name.includes('/')) return findOnPath(name);
  return path.isAbsolute(name) && isExecutable(name) ? name : undefined;
}

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function exitStatus(child: ChildProcess): Promise<number> {
  const status = new Promise<number>((resolve, reject) => {
    child.once('exit', (code, signal) => resolve(code ?? 128 + os.signals[signal ?? 'SIGKILL']));
    child.once('error', (cause) => {
      const fix = `Check that ${child.spawnfile} is installed and on PATH.`;
      reject(new Failure('cannot-start', `Cannot run ${child.spawnfile}: ${messageOf(cause)}`, { fix, cause }));
    });
  });
  // Callers may first look at the streams and only later at the status.
  status.catch(() => undefined);
  return status;
}

function terminate(child: ChildProcess): void {
  if (child.kill()) setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref();
}
