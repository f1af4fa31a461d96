import type { Activity } from '../conversations/claims.ts';
import type { Launch, Run, TaskPlan } from '../runs/run.ts';
import type { CopyRequest } from '../workspace/copy.ts';

/** For how long a task that was merged, applied or discarded can be restored. */
export const KEPT_DAYS = 14;
export const MOST_ATTEMPTS = 16;

export interface TaskDefinition {
  launch: Launch & { request: { copy: CopyRequest } };
  /** A command that must succeed after each turn, and how often its failure goes back to the agent. */
  check?: TaskPlan['check'];
  timeoutMs: number;
}

/** What the agent waits for: leave to do something or to reach a host, or an answer in words. */
export interface Question {
  id: string;
  kind: 'approval' | 'host' | 'input';
  text: string;
  host?: string;
  answer?: Answer;
}

export interface Answer {
  isYes: boolean;
  text?: string;
}

export interface SavedWork {
  base: string;
  work: string;
  files: number;
  added: number;
  removed: number;
}

export interface CheckResult {
  status: number;
  /** The end of what it printed. */
  output: string;
  /** The commit that it checked. */
  work: string;
}

export interface TaskProgress {
  /** The run that a worker has taken up. It counts as queued until its workspace is open. */
  activeRun?: number;
  /** The last run whose machine or set-up failed to start. */
  misstartedRun?: number;
  lastLine?: string;
  /** The active run waits for this. */
  question?: Question;
  /** The user's answers about hosts. Null is for one whose command gave up before there was an answer. */
  hosts?: Record<string, boolean | null>;
  saved?: SavedWork;
  /** A turn has begun since the work was saved. */
  isUnsaved?: boolean;
  /** A turn that was typed in the TUI has succeeded since this run ended. */
  mendedRun?: number;
  checked?: CheckResult;
  /** How often the check has failed since the user's last message. */
  failedChecks?: number;
  /** A later commit of the user's, which the agent has been asked to merge. */
  next?: string;
  pushed?: { remote: string; branch: string; commit: string; pullRequest?: string };
}

/** Times are in milliseconds since 1970. */
export interface Task extends TaskDefinition {
  id: string;
  name: string;
  batch: string | undefined;
  createdAt: number;
  closedAt: number | undefined;
  closedAs: 'merged' | 'applied' | 'discarded' | undefined;
  /** Whether its container may be running, is stopped, or has been removed. */
  machine: 'up' | 'stopped' | 'none';
  progress: TaskProgress;
}

export type TaskState = Activity | 'waiting' | 'ready' | 'failed' | 'stopped' | NonNullable<Task['closedAs']>;

/** A task with what its runs and its conversation say of it. */
export interface TaskStatus extends Task {
  state: TaskState;
  /** The run that is under way or next, or else the last one. */
  run: Pick<Run, 'id' | 'state' | 'error' | 'startedAt' | 'endedAt'>;
  conversationId: string | undefined;
  question: Question | undefined;
}

/** The `source` of a task's runs, which also names their lane. */
export function taskSourceOf({ id }: Pick<Task, 'id'>): string {
  return `task:${id}`;
}

export function statusOf(
  task: Task,
  run: TaskStatus['run'],
  { conversationId, activity }: { conversationId: string | undefined; activity: Activity | undefined },
): TaskStatus {
  const { activeRun, hosts = {} } = task.progress;
  const asked = run.state === 'running' && activeRun === run.id ? task.progress.question : undefined;
  const host = Object.keys(hosts).find((name) => hosts[name] === null);
  const left: Question | undefined =
    host === undefined ? undefined : { id: host, kind: 'host', host, text: `Reach ${host}` };
  const question = task.closedAs ? undefined : asked && !asked.answer ? asked : left;
  return {
    ...task,
    run,
    conversationId,
    question,
    state: task.closedAs ?? (question ? 'needs-you' : stateOf(task, run, activity)),
  };
}

/** `activity` is that of a turn which the user has typed in the TUI. */
function stateOf({ progress }: Task, run: TaskStatus['run'], activity: Activity | undefined): TaskState {
  if (run.state === 'running') return 'working';
  if (run.state === 'queued') return progress.activeRun === run.id ? 'working' : 'waiting';
  if (activity) return activity;
  if (hasSucceeded({ run, progress })) return 'ready';
  return run.state === 'cancelled' ? 'stopped' : 'failed';
}

export function hasSucceeded({ run, progress }: Pick<TaskStatus, 'run' | 'progress'>): boolean {
  return (run.state === 'succeeded' || progress.mendedRun === run.id) && !failedCheck(progress);
}

/** The check's result, if it failed on the work as it is now. */
export function failedCheck({ checked, saved }: TaskProgress): CheckResult | undefined {
  return checked && checked.status !== 0 && checked.work === saved?.work ? checked : undefined;
}

/** Whether a turn is under way or still to come. */
export function isAtWork({ run, state }: TaskStatus): boolean {
  return run.endedAt === undefined || state === 'working';
}

/** The commits between which a task's work lies. */
export function commitsOf({ launch, progress }: Task): { base: string; work: string } {
  const { head, work } = launch.request.copy.source.start;
  return progress.saved ?? { base: head, work };
}

/** The one line that says most about where a task stands. */
export function lastLineOf({ state, question, run, progress }: TaskStatus): string {
  const failed = failedCheck(progress);
  if (question) return `${question.kind === 'input' ? '' : 'Allow? '}${questionLine(question)}`;
  if (state === 'failed' && run.state === 'succeeded') return `The check failed with status ${failed?.status}.`;
  if (state === 'waiting') return run.error ?? 'Waits for its turn.';
  return (['failed', 'stopped'].includes(state) ? run.error : undefined) ?? progress.lastLine ?? '';
}

/** A request's reason is on a line of its own, and would otherwise run on from it. */
export function questionLine({ kind, text }: Question): string {
  return kind === 'input' ? text : text.replaceAll('\n', '; ');
}

/** A task as it is shown to programs. */
export function taskRecordOf(task: TaskStatus): object {
  const { id, name, state, question, progress, check } = task;
  const { source, place, isGated } = task.launch.request.copy;
  const { files = 0, added = 0, removed = 0 } = progress.saved ?? {};
  const time = (at: number | undefined): string | null => (at === undefined ? null : new Date(at).toISOString());
  const { base, work } = commitsOf(task);
  return {
    id,
    name,
    batch: task.batch ?? null,
    state,
    title: source.title,
    project: task.launch.request.workspace,
    place: place.name,
    gate: isGated,
    createdAt: time(task.createdAt),
    closedAt: time(task.closedAt),
    branch: source.baseBranch ?? null,
    base,
    work,
    files,
    added,
    removed,
    lastLine: lastLineOf(task),
    question: question ? { kind: question.kind, text: question.text } : null,
    check: check ? { command: check.command, status: progress.checked?.status ?? null } : null,
    error: ['failed', 'stopped', 'waiting'].includes(state) ? (task.run.error ?? null) : null,
    conversationId: task.conversationId ?? null,
    pushed: progress.pushed ?? null,
  };
}
