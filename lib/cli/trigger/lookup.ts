import { openQueue } from '../../runs/queue.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Trigger } from '../../triggers/trigger.ts';
import { Triggers } from '../../triggers/triggers.ts';
import type { CommandLine } from '../command.ts';

export function openTriggers(cleanup: Cleanup): Triggers {
  return new Triggers(openQueue(cleanup));
}

/** The trigger that the first operand names. */
export function namedTrigger(triggers: Triggers, { operands: [name] }: CommandLine): Trigger {
  if (!name) throw usageFailure('Name a trigger, by its id or title.', 'Run `codex-devpod trigger list` for them.');
  return triggers.find(name);
}

export function shortId({ id }: Trigger): string {
  return /^[\da-f]{32}$/.test(id) ? id.slice(0, 8) : id;
}
