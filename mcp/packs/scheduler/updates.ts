import { z } from 'zod';
import { messageOf, usageFailure } from '../../../lib/system/errors.ts';
import type { TriggerChanges } from '../../../lib/triggers/trigger.ts';

export const short = z.string().max(200);

/** These limits let a whole trigger fit in one result. */
export const FIELDS = {
  title: short,
  description: z.string().max(2000),
  prompt_text: z.string().max(20_000),
  tags: z.array(short).max(10),
};

const Schedule = z
  .strictObject({
    mode: short.default('daily'),
    timezone: short,
    tz: short,
    time: short,
    at: short,
    interval_minutes: z.number(),
    minutes: z.number(),
    anchor: short,
    expression: short,
  })
  .partial();

const Updates = z
  .strictObject({
    ...FIELDS,
    enabled: z.boolean(),
    schedule: Schedule,
    created_by: z.strictObject({ id: short.default('unknown'), name: short.default('unknown') }),
  })
  .partial();

/** Reads `updates_json`. A key that would be ignored is refused, so that the model does not take it for done. */
export function parseUpdates(json: string): TriggerChanges {
  const { prompt_text: prompt, created_by: createdBy, schedule, ...changes } = parse(json);
  if (!schedule) return { ...changes, prompt, createdBy };
  const { mode = 'daily', tz = 'UTC', timezone = tz, minutes, interval_minutes = minutes, ...times } = schedule;
  return { ...changes, prompt, createdBy, schedule: { ...times, mode, timezone, interval_minutes } };
}

function parse(json: string): z.output<typeof Updates> {
  try {
    return Updates.parse(JSON.parse(json));
  } catch (error) {
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    const keys = Object.keys(Updates.shape).join(', ');
    throw usageFailure(`Cannot use updates_json: ${problem}.`, `Give a JSON object with any of: ${keys}.`);
  }
}
