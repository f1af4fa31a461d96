import { z } from 'zod';
import type { Launch } from '../runs/run.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { isFields } from '../system/fields.ts';
import { readJsonc } from '../system/jsonc.ts';
import { readConfined } from '../workspace/host-paths.ts';
import type { Reach } from '../workspace/planted/reach.ts';
import { draftTrigger } from './draft.ts';
import type { WrittenSchedule } from './schedule.ts';
import { hasOffset, instantOf, isoIn, zoneOf } from './times.ts';
import { CATCH_UPS, CONVERSATIONS, fileRecordOf, fileTime, type NewTrigger, type Trigger } from './trigger.ts';
import type { Triggers } from './triggers.ts';

export const TRIGGER_FILE = '.codex-monitor-triggers.json';
/** The largest file to import or export: half of what one string can hold. */
const LIMIT_BYTES = 256 * 2 ** 20;

/** Python writes null for what is not set. */
const optional = <Type extends z.ZodType>(type: Type): z.ZodType<z.output<Type> | undefined> =>
  type.nullish().transform((value) => value ?? undefined);
const text = optional(z.string());
const minutes = optional(z.union([z.number(), z.string().transform(Number)]));

const RECORD = z.object({
  id: z.string().regex(/^\w[\w.-]{0,99}$/, 'up to 100 letters, digits, dots and dashes'),
  title: z.string(),
  description: text,
  prompt_text: z.string(),
  schedule: z.object({
    mode: text,
    timezone: text,
    tz: text,
    time: text,
    at: text,
    expression: text,
    interval_minutes: minutes,
    minutes,
    anchor: text,
  }),
  enabled: optional(z.boolean()),
  tags: optional(z.array(z.string())),
  created_by: optional(z.object({ id: text, name: text })),
  created_at: text,
  last_fired: text,
  catch_up: optional(z.enum(CATCH_UPS)),
  conversation: optional(z.enum(CONVERSATIONS)),
  timeout_seconds: optional(z.number()),
  retries: optional(z.number()),
});

type FileTrigger = NewTrigger & { id: string };

/** A file's good records, and what is wrong with each of the others. */
export function readTriggerFile(
  file: string,
  launch: Launch,
  now: number,
  reach?: Reach,
): { good: FileTrigger[]; bad: string[] } {
  const read = readJsonc(file, 'bad-trigger-file', {
    limitBytes: LIMIT_BYTES,
    read: (name, mostBytes) => readConfined(name, mostBytes, reach),
  });
  if (!read) throw new Failure('no-trigger-file', `There is no file ${file}.`, { fix: 'Name the file to import.' });
  const { data } = z.object({ version: z.unknown().optional(), triggers: z.array(z.unknown()) }).safeParse(read.value);
  if (!data) throw read.invalid(['triggers'], 'it has no list of "triggers"');
  if (Number(data.version ?? 1) !== 1) throw read.invalid(['version'], 'only version 1 is known');
  const good = new Map<string, FileTrigger>();
  const bad: string[] = [];
  for (const [index, record] of data.triggers.entries()) {
    try {
      const trigger = triggerOf(record, launch, now);
      if (good.has(trigger.id)) throw usageFailure('An earlier record has the same id.', 'Give it one of its own.');
      draftTrigger(trigger, now);
      good.set(trigger.id, trigger);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const title = z.object({ title: z.string() }).safeParse(record).data?.title.slice(0, 60);
      bad.push(`Record ${index + 1}${title ? ` (${title})` : ''}: ${error.message} ${error.fix}`);
    }
  }
  return { good: [...good.values()], bad };
}

/** Stores a file's triggers, but for those that their workspace has already. One file can serve several workspaces. */
export function importTriggers(triggers: Triggers, wanted: FileTrigger[]): { trigger: Trigger; isNew: boolean }[] {
  // Checking long prompts is slow, and must not keep other processes from writing.
  const drafts = wanted.map((given) => draftTrigger(given, Date.now()));
  return triggers.queue.store.transaction(() => {
    const results = drafts.map((draft) => {
      const { key } = draft.launch;
      const spareId = hexDigest(`${key}\0${draft.id}`, 32);
      const [first, spare] = [triggers.get(draft.id), triggers.get(spareId)];
      const known = first?.launch.key === key ? first : spare;
      return { trigger: known ?? { ...draft, id: first ? spareId : draft.id }, isNew: !known };
    });
    triggers.add(results.filter(({ isNew }) => isNew).map(({ trigger }) => trigger));
    return results;
  });
}

export function triggerFileText(triggers: Trigger[], now: number): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const records = triggers.map(fileRecordOf);
  const sizeOf = (part: unknown): number => Buffer.byteLength(JSON.stringify(part));
  // The records are measured first, since a text that is far too long cannot even be made.
  if (records.reduce<number>((sum, record) => sum + sizeOf(record), 0) <= LIMIT_BYTES) {
    const whole = JSON.stringify({ version: 1, updated_at: fileTime(now), triggers: records }, sorted, 2);
    if (Buffer.byteLength(whole) < LIMIT_BYTES) return whole;
  }
  throw new Failure('too-large', `These triggers are over ${LIMIT_BYTES / 2 ** 20} MiB, which could not be imported.`, {
    fix: 'Put long prompts in files in the workspace, and name those in the triggers.',
  });
}

function triggerOf(written: unknown, launch: Launch, now: number): FileTrigger {
  const { data: record, error } = RECORD.safeParse(written);
  if (!record) {
    const problems = error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
    throw usageFailure(`${problems.join('; ')}.`, 'Correct it.');
  }
  const { prompt_text, schedule, catch_up, timeout_seconds, created_by, created_at, last_fired, ...alike } = record;
  const [createdAt = now, lastFiredAt] = [created_at, last_fired].map((time) =>
    time ? instantOf(time, 'UTC') : undefined,
  );
  return {
    ...alike,
    launch,
    createdAt,
    lastFiredAt,
    prompt: prompt_text,
    schedule: writtenSchedule(schedule, lastFiredAt ?? createdAt),
    catchUp: catch_up,
    timeoutMs: timeout_seconds === undefined ? undefined : timeout_seconds * 1000,
    creator: 'user',
    createdBy: { id: created_by?.id ?? 'unknown', name: created_by?.name ?? 'unknown' },
  };
}

/** The file format has defaults of its own, and counts an interval from the last firing. */
function writtenSchedule(schedule: z.output<typeof RECORD>['schedule'], countedFrom: number): WrittenSchedule {
  const { mode = 'daily', at, anchor = fileTime(countedFrom) } = schedule;
  const timezone = zoneOf(schedule.timezone ?? schedule.tz ?? 'UTC');
  if (/once/i.test(mode) && at !== undefined && !hasOffset(at)) {
    const [inUtc, inZone] = [instantOf(at, 'UTC'), instantOf(at, timezone)];
    if (inUtc !== inZone) {
      throw usageFailure(
        `"${at}" has no offset: codex-container reads it in UTC, but the record says ${timezone}.`,
        `Write ${isoIn(inUtc, 'UTC')} or ${isoIn(inZone, timezone)}.`,
      );
    }
  }
  return { ...schedule, mode, timezone, anchor, interval_minutes: schedule.interval_minutes ?? schedule.minutes };
}
