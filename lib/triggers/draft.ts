import { randomBytes } from 'node:crypto';
import { usageFailure } from '../system/errors.ts';
import { wholeNumber } from '../system/whole-number.ts';
import { triggerPromptOf } from './prompt.ts';
import { scheduleOf, slotAfter } from './schedule.ts';
import { isoIn } from './times.ts';
import { FIRE_ON_RELOAD, type NewTrigger, type Trigger, type TriggerChanges } from './trigger.ts';

const DEFAULT_TIMEOUT_MS = 30 * 60_000;
const LONGEST_TIMEOUT_MS = 24 * 3_600_000;
const MOST_RETRIES = 10;
const DEFAULT_TITLE_CHARACTERS = 50;
const MOST_CHARACTERS = { title: 500, description: 10_000, prompt: 100_000, tags: 2000, creator: 1000 };

/** Checks a new trigger, and fills in its defaults. Only an import, which has a `createdAt`, may lie in the past. */
export function draftTrigger(given: NewTrigger, now: number): Trigger {
  const start = given.prompt.trim().slice(0, 2 * DEFAULT_TITLE_CHARACTERS);
  const firstLine = [...(start.split(/[\r\n]/, 1)[0] ?? '')];
  const trigger: Trigger = {
    id: randomBytes(16).toString('hex'),
    title: firstLine.slice(0, DEFAULT_TITLE_CHARACTERS).join('').trim(),
    description: '',
    enabled: true,
    tags: [],
    folder: '.',
    createdBy: { id: 'unknown', name: 'unknown' },
    catchUp: 'latest',
    conversation: 'new',
    timeoutMs: DEFAULT_TIMEOUT_MS,
    retries: 0,
    createdAt: now,
    nextDueAt: undefined,
    plannedAt: now,
    owesRun: false,
    lastFiredAt: undefined,
    ...defined(given),
    schedule: scheduleOf(given.schedule, now),
  };
  if (given.createdAt === undefined) refusePast(trigger, now);
  return checked({ ...replanned(trigger, now), owesRun: trigger.enabled && firesOnReload(trigger) }, now);
}

/** The trigger after some changes, checked and not stored yet. */
export function reviseTrigger(before: Trigger, changes: TriggerChanges, now: number): Trigger {
  const schedule = changes.schedule ? scheduleOf(changes.schedule, now) : before.schedule;
  const trigger: Trigger = { ...before, ...defined(changes), schedule };
  const isRescheduled = JSON.stringify(schedule) !== JSON.stringify(before.schedule);
  const isSwitchedOn = trigger.enabled && !before.enabled;
  const owesRun = trigger.enabled && firesOnReload(trigger) && (isSwitchedOn || before.owesRun);
  if (isRescheduled || (isSwitchedOn && !owesRun)) refusePast(trigger, now);
  const keepsPlan = !isRescheduled && trigger.enabled === before.enabled;
  return checked({ ...(keepsPlan ? trigger : replanned(trigger, now)), owesRun }, now);
}

function firesOnReload({ tags }: Trigger): boolean {
  return tags.includes(FIRE_ON_RELOAD);
}

function replanned(trigger: Trigger, now: number): Trigger {
  return { ...trigger, nextDueAt: trigger.enabled ? slotAfter(trigger.schedule, now) : undefined, plannedAt: now };
}

function refusePast({ schedule }: Trigger, now: number): void {
  if (schedule.mode !== 'once' || slotAfter(schedule, now) !== undefined) return;
  throw usageFailure(
    `${schedule.at} is in the past: it is now ${isoIn(now - (now % 1000), schedule.timezone)} in ${schedule.timezone}.`,
    'Give a time that is still to come.',
  );
}

function checked(trigger: Trigger, now: number): Trigger {
  const { title, description, prompt, tags, createdBy, timeoutMs, retries } = trigger;
  if (!prompt.trim()) throw usageFailure('The prompt is empty.', 'Say what Codex is to do.');
  if (!title.trim()) throw usageFailure('The title is empty.', 'Give the trigger a title.');
  if (trigger.launch.tasks && trigger.conversation === 'shared')
    throw usageFailure('Each task has a conversation of its own, so none can be shared.', 'Give --conversation new.');
  const texts = { title, description, prompt, tags: tags.join(), creator: createdBy.id + createdBy.name };
  for (const [name, most] of Object.entries(MOST_CHARACTERS) as [keyof typeof texts, number][])
    if (texts[name].length > most) throw usageFailure(`The ${name} is over ${most} characters.`, 'Shorten it.');
  if (!(timeoutMs >= 1000 && timeoutMs <= LONGEST_TIMEOUT_MS))
    throw usageFailure(`The timeout cannot be ${timeoutMs / 1000} s.`, 'Give one from a second to 24 hours.');
  wholeNumber(String(retries), 'Retries', 0, MOST_RETRIES);
  if (triggerPromptOf(trigger, now, ' '.repeat(36)).length > 2 * MOST_CHARACTERS.prompt)
    throw usageFailure('The prompt is too long once its variables are filled in.', 'Shorten it.');
  return { ...trigger, timeoutMs: Math.round(timeoutMs) };
}

function defined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
