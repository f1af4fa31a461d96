import { AsyncLocalStorage } from 'node:async_hooks';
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
}

const scope = new AsyncLocalStorage<Caller>();
let processCaller: Caller | undefined;

/** An entry point names the caller of all work that is not inside `actFor`. */
export function setProcessCaller(given: Caller): void {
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
