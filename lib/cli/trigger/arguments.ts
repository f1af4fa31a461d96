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
import { readPipedText } from '../piped-input.ts';
import { durationOf } from './duration.ts';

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

/** A stored launch with the typed settings laid over it. Undefined if none is typed. */
export async function editedLaunch({ options, typed, rest }: Invocation, before: Launch): Promise<Launch | undefined> {
  if (rest.length === 0 && !RUN_SETTINGS.some((name) => name in typed && name !== 'yes' && name !== 'service'))
    return undefined;
  const isMoved = typed.workspace !== undefined;
  const kept = { ...before.settings, ...(rest.length > 0 && { 'codex-arg': [] }) };
  const launchFrom = async (base: Settings): Promise<Launch> =>
    withScheduler(await launchOf(specOf({ options: { ...base, ...kept, ...typed }, typed, rest })));
  if (isMoved) return launchFrom(options);
  return withEngineOf(before, async () => {
    const { container, ...place } = await withOpenWorktree(before);
    return launchFrom({ ...container, ...place, worktree: before.worktree?.name } as Settings);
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
