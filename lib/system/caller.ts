import { AsyncLocalStorage } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import type { User } from './user.ts';

/**
 * Who asked for the work, and from where. Code below `lib/cli` reads this and never the process's own variables, folder
 * or terminal, so that one process can work for several callers.
 */
export interface Caller {
  env: Readonly<NodeJS.ProcessEnv>;
  /** The folder from which the caller's relative paths count. */
  cwd(): string;
  stdio: Pick<NodeJS.Process, 'stdin' | 'stdout' | 'stderr'>;
  user: User;
  job: Job;
}

/** One piece of work among the many of a process: a command, or a session. */
export interface Job {
  /** Aborts once the job is over. As at the exit of a process, its children then end and its waits stop. */
  ended: AbortSignal;
  /** Ends the job, and no other, for an error that nothing caught. */
  crash?(error: unknown): void;
  /** The job's result depends on this file of the user's, whether or not it exists. */
  dependOn?(file: string): void;
  /** The job has something that no later command may find, such as a secret in the workspace. */
  forbidReuse?(): void;
}

const scope = new AsyncLocalStorage<Caller>();
let processCaller: Caller | undefined;

/** An entry point names the caller of all work that is not inside `actFor`. The service names none. */
export function setProcessCaller(given: Caller | undefined): void {
  processCaller = given;
}

export function caller(): Caller {
  const current = scope.getStore() ?? processCaller;
  if (!current) throw new Error('The entry point has named no caller.');
  return current;
}

/** Runs `work` for another caller. The promises, timers and streams that `work` starts belong to that caller too. */
export function actFor<Result>(other: Caller, work: () => Result): Result {
  return scope.run(other, work);
}

/** The current job. Unlike `caller`, this also answers where there is none. */
export function currentJob(): Job | undefined {
  return (scope.getStore() ?? processCaller)?.job;
}

/** Calls `stop` when the current job ends, unless the function that it gives has been called by then. */
export function atJobEnd(stop: () => void): () => void {
  const { ended } = caller().job;
  ended.addEventListener('abort', stop);
  return () => ended.removeEventListener('abort', stop);
}

/** Any number of children and waits may listen to a job's end. */
export function newJobEnd(): AbortController {
  const end = new AbortController();
  setMaxListeners(0, end.signal);
  return end;
}

/** Has the current session close when its last client and turn have ended, and serve no other command meanwhile. */
export function forbidReuse(): void {
  caller().job.forbidReuse?.();
}
