import type { ModelOutage, TokenUsage } from '../bridge/turn-client.ts';
import type { Settings } from '../settings/table.ts';
import type { Place } from '../workspace/copy.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';

/** How to open a run's bridge, from any folder and any process. Runs with equal launches share one. */
export interface Launch {
  /** The workspace's key and its name for people. */
  key: string;
  name: string;
  request: WorkspaceRequest;
  /** Settings may name host variables, and never hold their values. */
  settings: Settings;
  /**
   * The variables that locate its engine, programs and proxy. One that held a secret is null. A launch from version
   * 0.1.0 has none, and takes those of the process that runs it.
   */
  variables?: Record<string, string | null>;
  /** The worktree that `--worktree` named, with its folder and the main checkout, so that it can be made again. */
  worktree?: { name: string; top: string; main: string };
  /** If set, a run does no work itself, and starts a task with its prompt. */
  tasks?: TaskPlan;
  /** At most `size` tasks run at once in one place. The default is the worker's `parallel`. */
  slots?: { place: string; size?: number | undefined };
}

/** How the tasks of a launch start. */
export interface TaskPlan {
  place: Place;
  isGated: boolean;
  /** The git revision to start from, resolved anew for each task. Default: the commit that is checked out. */
  from?: string | undefined;
  carriesUncommitted?: boolean | undefined;
  attempts: number;
  check?: { command: string; retries: number } | undefined;
  timeoutMs?: number | undefined;
  parallel?: number | undefined;
}

export interface NewRun {
  cause: 'file' | 'trigger' | 'gateway' | 'task';
  /** Which trigger, monitor, gateway or task, such as `trigger:3f2a`. */
  source: string;
  /** One line for listings. */
  title: string;
  prompt: string;
  launch: Launch;
  timeoutMs: number;
  /** A second run with this key is not recorded. */
  uniqueKey?: string;
  /** Runs of one lane are serial, in order, and share a conversation. A run with no lane gets a new one. */
  lane?: string;
  /** The run keeps its place in its lane, but starts a new conversation. */
  startsAfresh?: boolean;
  /** The run continues this conversation, in order with every other run that does. */
  conversationId?: string;
  model?: string;
  /** How often a failed or interrupted run is repeated. Default: never, as it may have done half of its work. */
  retries?: number;
  /** The run is never repeated automatically, even after an outage. */
  isFinal?: boolean;
}

export interface RunOutcome extends Partial<TokenUsage> {
  state: Exclude<Run['state'], 'queued' | 'running'>;
  answer?: string;
  /** Why the run did not succeed; or, while it is queued, what it waits for. */
  error?: string;
  declined?: string[];
  /** Set if the model was unavailable when the run ended. This is not stored. */
  outage?: ModelOutage;
}

export const RUN_STATES = [
  'queued',
  'running',
  'succeeded',
  'failed',
  'timed-out',
  'cancelled',
  'interrupted',
  'skipped',
] as const;

/** Times are in milliseconds since 1970. */
export interface Run extends NewRun, Omit<RunOutcome, 'state' | 'outage'> {
  id: number;
  state: (typeof RUN_STATES)[number];
  retries: number;
  retryOf?: number;
  postponements: number;
  /** How many tries in a row before this one met an outage. */
  outages?: number;
  /** A queued run waits until this time. */
  notBefore: number;
  queuedAt: number;
  startedAt?: number;
  endedAt?: number;
}

export type RunRow = Record<string, unknown>;

const INTERNAL_COLUMNS = ['place', 'isNext', 'owner', 'isCancelling', 'workspaceKey'];
const JSON_COLUMNS = ['launch', 'declined'];

export function runFromRow(row: RunRow): Run {
  const fields = Object.entries(row).filter(([name, value]) => value !== null && !INTERNAL_COLUMNS.includes(name));
  const parsed = fields.map(([name, value]): [string, unknown] => [
    name,
    JSON_COLUMNS.includes(name) ? JSON.parse(value as string) : value,
  ]);
  return Object.fromEntries(parsed) as unknown as Run;
}
