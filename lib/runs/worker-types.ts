import type { Fields } from '../system/fields.ts';
import type { Bridges } from './bridges.ts';
import type { Execution } from './execute.ts';
import type { RunOrigin } from './ownership.ts';
import type { Run, RunOutcome } from './run.ts';

export interface WorkerOptions {
  /** The most runs to execute at once. Tasks count apart, for each of their places. */
  parallel: number;
  /** Whether to take on a run that no living worker has a claim to. */
  adopts(run: RunOrigin): boolean;
  /** Whether to leave a run to another worker, even if this one has queued it. */
  yields?(run: RunOrigin): boolean;
  /** Executes a run that starts tasks, or that is a task's turn. */
  executeTask?(execution: Execution, bridges: Bridges): Promise<RunOutcome | undefined>;
}

export interface WorkerEvents {
  /** One of Codex's notifications, during a run. */
  progress: [id: number, method: string, params: Fields];
  /** A run could not start, and stays queued. Its `error` says why. */
  postponed: [run: Run];
  /** A task's run waits for the user. */
  asked: [run: Run];
  ended: [run: Run];
  /** The store cannot be used just now. The worker keeps trying. */
  trouble: [message: string];
}
