import type { Launch, TaskPlan } from '../runs/run.ts';
import type { Schedule, WrittenSchedule } from './schedule.ts';
import { isoUtc } from './times.ts';

/** The tag that asks for one more run each time that a trigger is added or enabled. */
export const FIRE_ON_RELOAD = 'fire_on_reload';

/** Whether the latest slot runs after a gap, or none does. */
export const CATCH_UPS = ['latest', 'skip'] as const;

/** Whether each run starts a conversation, or all runs share one. */
export const CONVERSATIONS = ['new', 'shared'] as const;

export interface TriggerDefinition {
  title: string;
  description: string;
  /** A template, with the variables of `prompt.ts`. */
  prompt: string;
  schedule: Schedule;
  enabled: boolean;
  tags: string[];
  catchUp: (typeof CATCH_UPS)[number];
  conversation: (typeof CONVERSATIONS)[number];
  timeoutMs: number;
  retries: number;
  launch: Launch;
  /** `{{watch_root}}`: a path in the workspace. */
  folder: string;
  /** Whether a command or an agent's tool made the trigger. We set this, whereas `createdBy` is the creator's claim. */
  creator: 'user' | 'agent';
  createdBy: { id: string; name: string };
  createdAt: number;
}

/** Times are in milliseconds since 1970. */
export interface Trigger extends TriggerDefinition {
  id: string;
  /** The first slot that has no record yet. Undefined while the trigger is disabled. */
  nextDueAt: number | undefined;
  /** What the clock said when `nextDueAt` was worked out. */
  plannedAt: number;
  /** The extra run of `fire_on_reload` is still to be queued. */
  owesRun: boolean;
  lastFiredAt: number | undefined;
}

/** A field that is undefined keeps its value. */
export type TriggerChanges = Partial<
  Omit<TriggerDefinition, 'schedule' | 'creator' | 'createdAt'> & { schedule: WrittenSchedule; lastFiredAt: number }
>;

export type NewTrigger = TriggerChanges &
  Required<Pick<TriggerChanges, 'prompt' | 'schedule' | 'launch'>> &
  Pick<Trigger, 'creator'> &
  Partial<Pick<Trigger, 'id' | 'createdAt'>>;

/** The `source` of a trigger's runs, which also names their lane. */
export function triggerSourceOf({ id }: Pick<Trigger, 'id'>): string {
  return `trigger:${id}`;
}

/** The unique key of a slot's record. Keys sort by time. */
export function slotKey(trigger: Pick<Trigger, 'id'>, slot: number): string {
  return `${triggerSourceOf(trigger)}@${isoUtc(slot)}`;
}

/** A trigger as `.codex-monitor-triggers.json` has it, with our own settings beside. */
export function fileRecordOf(trigger: Trigger): Record<string, unknown> {
  const { id, title, description, schedule, enabled, tags, conversation, retries, lastFiredAt } = trigger;
  return {
    id,
    title,
    description,
    prompt_text: trigger.prompt,
    schedule,
    enabled,
    tags,
    created_by: trigger.createdBy,
    created_at: fileTime(trigger.createdAt),
    ...(lastFiredAt !== undefined && { last_fired: fileTime(lastFiredAt) }),
    catch_up: trigger.catchUp,
    conversation,
    timeout_seconds: trigger.timeoutMs / 1000,
    retries,
  };
}

/** A trigger as it is shown to users and agents. */
export function triggerRecordOf(trigger: Trigger): Record<string, unknown> {
  const { nextDueAt, launch, creator } = trigger;
  const next = nextDueAt === undefined ? null : isoUtc(nextDueAt);
  const task = launch.tasks && { task: taskPlanRecordOf(launch.tasks) };
  return { ...fileRecordOf(trigger), next_fire: next, workspace: launch.name, creator, ...task };
}

function taskPlanRecordOf({ from, carriesUncommitted, place, isGated, attempts, check }: TaskPlan): object {
  const start = { from: from ?? null, uncommitted: carriesUncommitted ?? false };
  return { ...start, place: place.name, gate: isGated, attempts, check: check ?? null };
}

/** How a trigger's tasks start, in words. */
export function describeTasks({ from = 'HEAD', carriesUncommitted, place, attempts }: TaskPlan): string {
  return [
    `${attempts > 1 ? `${attempts} attempts` : 'a task'} from ${from.replace(/^refs\/heads\//, '')}`,
    carriesUncommitted && 'with uncommitted work',
    place.name !== 'local' && `on ${place.name}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Python before 3.11 cannot read a final Z. */
export function fileTime(at: number): string {
  return isoUtc(at).replace('Z', '000+00:00');
}
