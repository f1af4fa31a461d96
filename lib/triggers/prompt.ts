import { compilePrompt } from '../runs/template.ts';
import { isoIn, isoUtc } from './times.ts';
import type { Trigger } from './trigger.ts';

const VARIABLES = [
  ...['now_iso', 'now_local', 'trigger_time', 'trigger_id', 'trigger_title', 'trigger_description'],
  ...['created_at', 'created_by.id', 'created_by.name', 'watch_root', 'session_id'],
];

/** Throws if the trigger's template names an unknown variable. */
export function triggerPromptOf(trigger: Trigger, now: number, conversationId = ''): string {
  const { schedule } = trigger;
  const local = isoIn(now - (now % 1000), schedule.timezone);
  const fill = compilePrompt(trigger.prompt, VARIABLES, 'the prompt');
  return fill({
    now_iso: isoUtc(now),
    now_local: local,
    trigger_time: schedule.mode === 'daily' ? schedule.time : schedule.mode === 'once' ? schedule.at : local,
    trigger_id: trigger.id,
    trigger_title: trigger.title,
    trigger_description: trigger.description,
    created_at: isoUtc(trigger.createdAt),
    'created_by.id': trigger.createdBy.id,
    'created_by.name': trigger.createdBy.name,
    watch_root: trigger.folder,
    session_id: conversationId,
  });
}
