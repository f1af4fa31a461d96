import type { Script } from '../link/link.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A credential or variable of the host that `--forward` lets into the workspace. */
export interface Forwarded {
  /** For the note at start-up. */
  name: string;
  environment?: Record<string, string>;
  /** Shell lines, as in `Workspace`. */
  setUp?: string;
  /** Runs once the workspace is connected. */
  serve?(connected: ConnectedWorkspace, cleanup: Cleanup): Promise<void>;
}

/** A workspace that is in use. Its link and its private folder change with reconnections. */
export interface ConnectedWorkspace {
  workspace(): Workspace;
  folder(): string;
  onReconnect(listener: () => void): void;
  /** Runs a short script there, in the cheapest way that the session has. */
  run(script: Script): Promise<{ status: number; stdout: string }>;
}

export function cannotForward(what: string, problem: string, remedy: string): Failure {
  return new Failure('nothing-to-forward', `Cannot forward ${what}: ${problem}.`, {
    fix: `${remedy}, or leave out --forward ${what}.`,
  });
}
