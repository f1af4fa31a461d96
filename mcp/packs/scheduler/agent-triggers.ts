import { activityBetween, recordAction } from '../../../lib/runs/agent-log.ts';
import { Queue } from '../../../lib/runs/queue.ts';
import { Store } from '../../../lib/store/database.ts';
import { Failure, messageOf } from '../../../lib/system/errors.ts';
import type { NewTrigger, Trigger, TriggerChanges } from '../../../lib/triggers/trigger.ts';
import { Triggers } from '../../../lib/triggers/triggers.ts';
import { actionOf } from '../../frame/approval.ts';
import { HOUR_MS, quotaFailure } from '../../frame/tool-store.ts';
import type { Authority, PackHost, ToolCall } from '../../frame/tool.ts';
import { checkChange, MOST_CHANGES_AN_HOUR } from './limits.ts';

interface Attempt {
  /** The trigger to change. Absent when one is created. */
  id?: string;
  /** Whether the change disables or removes a trigger. That is allowed past the hourly limit, as it adds no work. */
  stops?(before: Trigger): boolean;
  /** Makes the change. A trigger that is returned is checked against the limits. */
  apply(authority: Authority, now: number): Trigger | undefined;
}

/** The triggers as one session's agents may see and change them. Each change, or its refusal, is recorded. */
export class AgentTriggers {
  readonly store = new Store();
  readonly #triggers = new Triggers(new Queue(this.store));
  readonly #host: PackHost;

  constructor(host: PackHost) {
    this.#host = host;
    host.cleanup.add(() => this.store.close());
  }

  list(): Trigger[] {
    return this.#triggers.list(this.#host.workspace.key);
  }

  /** Another workspace's trigger counts as missing. */
  get(id: string): Trigger {
    const trigger = this.#triggers.get(id);
    if (trigger?.launch.key === this.#host.workspace.key) return trigger;
    throw new Failure('no-trigger', `This workspace has no trigger "${id}".`, { fix: 'list_triggers gives the ids.' });
  }

  create(given: Omit<NewTrigger, 'launch' | 'creator'>, call: ToolCall): Trigger {
    return this.#attempt(call, {
      apply: (authority, now) => this.#triggers.create({ ...given, launch: authority.launch, creator: 'agent' }, now),
    });
  }

  update(id: string, changes: TriggerChanges, call: ToolCall): Trigger {
    return this.#attempt(call, {
      id,
      apply: (authority, now) =>
        this.#triggers.update(id, { ...changes, launch: authority.takeOver(this.get(id).launch) }, now),
    });
  }

  /** Disables or removes a trigger. */
  stop(id: string, how: 'disable' | 'remove', call: ToolCall): void {
    const apply = (authority: Authority): undefined => {
      // This throws if the trigger has permissions that the agent lacks.
      authority.takeOver(this.get(id).launch);
      if (how === 'remove') this.#triggers.remove(id);
      else this.#triggers.enable(id, false);
    };
    this.#attempt(call, { id, stops: ({ enabled }) => how === 'remove' || enabled, apply });
  }

  /** Records the call, and leaves the trigger as it is. */
  annotate(id: string, call: ToolCall): Trigger {
    return this.#attempt(call, { id, apply: () => undefined });
  }

  #attempt(call: ToolCall, { id, stops, apply }: Attempt): Trigger {
    const entry = { ...actionOf(call, this.#host), input: JSON.stringify(call.input) };
    const { workspaceKey: key, at: now } = entry;
    let subject = id ?? '';
    let isBusy = false;
    try {
      return this.store.transaction(() => {
        const { count, latestEarlyRunAt } = activityBetween(this.store, key, now - HOUR_MS, now + HOUR_MS);
        isBusy = count >= MOST_CHANGES_AN_HOUR;
        const before = id === undefined ? undefined : this.get(id);
        if (before) subject = subjectOf(before);
        if (isBusy && !(before && stops?.(before)))
          throw quotaFailure(
            `Agents have asked for ${MOST_CHANGES_AN_HOUR} changes here within an hour.`,
            'Try later.',
          );
        const after = apply(this.#host.authorityOf(call), now);
        const others = this.list().filter((other) => other.id !== after?.id);
        const earlyRunAt = (after && checkChange({ before, after, others, latestEarlyRunAt, now })) ?? null;
        const trigger = after ?? (before as Trigger);
        recordAction(this.store, { ...entry, subject: subjectOf(trigger), earlyRunAt });
        return trigger;
      });
    } catch (error) {
      // Past the hourly limit refusals are not recorded, or an agent could fill the disk with them.
      if (!isBusy) recordAction(this.store, { ...entry, subject, refusal: messageOf(error) });
      throw error;
    }
  }
}

function subjectOf({ id, title }: Trigger): string {
  return `${id.slice(0, 8)} ${title}`;
}
