import { openQueue } from '../../session/worker.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Trigger } from '../../triggers/trigger.ts';
import { noSuchTrigger, Triggers } from '../../triggers/triggers.ts';
import type { Invocation } from '../command.ts';

export function openTriggers(cleanup: Cleanup): Triggers {
  return new Triggers(openQueue(cleanup));
}

/** The trigger that the first operand names: by its id, its title or the start of its id. */
export function namedTrigger(triggers: Triggers, { operands: [name] }: Invocation): Trigger {
  if (!name) throw usageFailure('Name a trigger, by its id or title.', 'Run `codex-devpod trigger list` for them.');
  const folded = (text: string): string => text.normalize().trim().toLowerCase();
  const wanted = folded(name);
  const [first, ...others] = [triggers.get(name) ?? triggers.list()]
    .flat()
    .filter(
      ({ id, title }) =>
        folded(title) === wanted || (folded(id).startsWith(wanted) && wanted.length >= Math.min(4, id.length)),
    );
  if (!first) throw noSuchTrigger(name);
  if (others.length === 0) return first;
  const choices = [first, ...others].map(({ id, title, launch }) => `\n  ${id}  ${title} (${launch.name})`);
  throw usageFailure(`"${name}" could mean:${choices.join('')}`, 'Give the id.');
}

export function shortId({ id }: Trigger): string {
  return /^[\da-f]{32}$/.test(id) ? id.slice(0, 8) : id;
}
