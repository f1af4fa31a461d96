import type { Fields } from '../system/fields.ts';
import type { RunOrigin } from './ownership.ts';
import type { Run } from './run.ts';

export interface WorkerOptions {
  /** The most runs to execute at once. */
  parallel: number;
  /** Whether to take on a run that no living worker has a claim to. */
  adopts(run: RunOrigin): boolean;
  /** Whether to leave a run to another worker, even if this one has queued it. */
  yields?(run: RunOrigin): boolean;
}

export interface WorkerEvents {
  /** One of Codex's notifications, during a run. */
  progress: [id: number, method: string, params: Fields];
  /** A run could not start, and stays queued. Its `error` says why. */
  postponed: [run: Run];
  ended: [run: Run];
  /** The store cannot be used just now. The worker keeps trying. */
  trouble: [message: string];
}
