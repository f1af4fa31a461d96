import type { Launch } from '../../runs/run.ts';
import { withEngineOf } from '../../runs/variables.ts';
import { launchOf, withScheduler } from '../../session/launch.ts';
import { withOpenWorktree } from '../../session/worktrees.ts';
import type { Settings } from '../../settings/table.ts';
import { RUN_SETTINGS } from '../../settings/uses.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Schedule, WrittenSchedule } from '../../triggers/schedule.ts';
import { FIRE_ON_RELOAD, type Trigger, type TriggerChanges } from '../../triggers/trigger.ts';
import { type Invocation, specOf } from '../command.ts';
import { wantsTasks } from '../hosted/tasks.ts';
import { readPipedText } from '../piped-input.ts';
import { durationOf } from '../duration.ts';
import { editedTaskOptions, placeSettingsOf, triggerTaskLaunchOf } from './task-launch.ts';

type Options = Invocation['options'];

/** What a command line says about a trigger, apart from where it runs. */
export async function changesOf(
  options: Options,
  prompt: string | undefined,
  before?: Trigger,
): Promise<TriggerChanges> {
  const { title, description, conversation, timeout, retries, 'fire-on-reload': firesOnReload } = options;
  const tags = before?.tags.filter((tag) => tag !== FIRE_ON_RELOAD) ?? [];
  return {
    title,
    description,
    conversation,
    schedule: writtenSchedule(options, before?.schedule),
    catchUp: options['catch-up'],
    timeoutMs: timeout === undefined ? undefined : durationOf(timeout, '--timeout'),
    retries,
    tags: firesOnReload === undefined ? undefined : [...tags, ...(firesOnReload ? [FIRE_ON_RELOAD] : [])],
    prompt: prompt === '-' ? await readPipedText() : prompt,
  };
}

export async function newLaunch(invocation: Invocation): Promise<Launch> {
  const [spec, { options }] = [specOf(invocation), invocation];
  return wantsTasks(options) ? triggerTaskLaunchOf(spec, options) : withScheduler(await launchOf(spec));
}

/** A stored launch with the typed settings and task options laid over it. Undefined if none is typed. */
export async function editedLaunch({ options, typed, rest }: Invocation, before: Launch): Promise<Launch | undefined> {
  const hasSettings = RUN_SETTINGS.some((name) => name in typed && name !== 'yes' && name !== 'service');
  if (rest.length === 0 && !hasSettings && wantsTasks(options) === undefined) return undefined;
  const startsTasks = wantsTasks(options) ?? before.tasks !== undefined;
  const isMoved = typed.workspace !== undefined;
  const kept = { ...before.settings, ...(rest.length > 0 && { 'codex-arg': [] }) };
  if (startsTasks) kept.tools = kept.tools?.filter((pack) => pack !== 'scheduler');
  const launchFrom = async (base: Settings): Promise<Launch> => {
    const spec = specOf({ options: { ...base, ...kept, ...typed }, typed, rest });
    if (startsTasks) return triggerTaskLaunchOf(spec, editedTaskOptions(before, options, isMoved));
    return withScheduler(await launchOf(spec));
  };
  if (isMoved) return launchFrom(options);
  return withEngineOf(before, async () => {
    const { container, ...place } = await withOpenWorktree(before);
    const ofTasks = startsTasks && { git: undefined, ...placeSettingsOf(before, options) };
    return launchFrom({ ...container, ...place, ...ofTasks, worktree: before.worktree?.name } as Settings);
  });
}

function writtenSchedule(options: Options, before: Schedule | undefined): WrittenSchedule | undefined {
  const { at, every, daily, cron, timezone = before?.timezone } = options;
  if ([at, every, daily, cron].filter((given) => given !== undefined).length > 1)
    throw usageFailure('A trigger has one schedule.', 'Give only one of --at, --every, --daily and --cron.');
  if (at !== undefined) return { mode: 'once', at, timezone };
  if (every !== undefined)
    return { mode: 'interval', interval_minutes: durationOf(every, '--every') / 60_000, timezone };
  if (daily !== undefined) return { mode: 'daily', time: daily, timezone };
  if (cron !== undefined) return { mode: 'cron', expression: cron, timezone };
  return before && options.timezone !== undefined ? { ...before, timezone } : undefined;
}
