import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import type { Place } from './forwarding.ts';

/** Something of the host that `--forward` lets into the workspace. */
export interface Gift {
  /** For the note at start-up. */
  name: string;
  environment?: Record<string, string>;
  /** Shell lines, as in `Workspace`. */
  setUp?: string;
  /** Runs once the session has started. */
  serve?(place: Place, cleanup: Cleanup): Promise<void>;
}

export function hostLacks(what: string, problem: string, remedy: string): Failure {
  return new Failure('nothing-to-forward', `Cannot forward ${what}: ${problem}.`, {
    fix: `${remedy}, or leave out --forward ${what}.`,
  });
}
