import { z } from 'zod';
import { usesService } from '../../../lib/settings/uses-service.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { isScheduled } from '../../../lib/triggers/presence.ts';
import { startServiceWith } from '../../../lib/triggers/summon.ts';
import { instantOf } from '../../../lib/triggers/times.ts';
import { type Trigger, triggerRecordOf } from '../../../lib/triggers/trigger.ts';
import { ellipsized, listPage } from '../../frame/results.ts';
import { type PackHost, type Tool, tool } from '../../frame/tool.ts';
import { AgentTriggers } from './agent-triggers.ts';
import { LEAST_MINUTES, MOST_TRIGGERS } from './limits.ts';
import { monitorStatus } from './monitor-status.ts';
import { FIELDS, parseUpdates, short } from './updates.ts';

const PREVIEW_CHARACTERS = 200;
const NO_SCHEDULER =
  'No scheduler is running, so nothing fires yet. Tell the user to run `codex-devpod service start`.';

const anywhere = z.strictObject({ watch_path: z.string().max(4096).optional().describe('Ignored.') });
const oneTrigger = anywhere.extend({ trigger_id: short.describe('The whole id.') });

export function makeTools(host: PackHost): Tool[] {
  let opened: AgentTriggers | undefined;
  const triggers = (): AgentTriggers => (opened ??= new AgentTriggers(host));
  const willFire = (): boolean => isScheduled(triggers().store, host.workspace.key);
  const shown = (trigger: Trigger): Fields => ({
    ...(trigger.enabled && !willFire() && { warning: NO_SCHEDULER }),
    trigger: triggerRecordOf(trigger),
  });
  const scheduled = async (trigger: Trigger): Promise<Fields> => {
    if (trigger.enabled && !willFire() && usesService(host.settings)) await startServiceWith();
    return shown(trigger);
  };
  return [
    tool({
      name: 'list_triggers',
      description: "Lists this workspace's scheduled prompts, with each one's `next_fire` and the start of its text.",
      input: anywhere.extend({
        offset: z.int().min(0).max(10_000).default(0).describe("The last page's `next_offset`."),
      }),
      effect: 'reads',
      run({ offset }) {
        const all = triggers().list();
        return { count: all.length, ...listPage('triggers', all.map(previewOf), offset) };
      },
    }),
    tool({
      name: 'get_trigger',
      description: 'Gives one trigger with its whole prompt.',
      input: oneTrigger,
      effect: 'reads',
      run: ({ trigger_id: id }) => shown(triggers().get(id)),
    }),
    tool({
      name: 'create_trigger',
      description: `Schedules a prompt to run later in this workspace, unattended, in a new conversation, with this session's permissions. Agents may keep ${MOST_TRIGGERS} triggers here, and runs must be ${LEAST_MINUTES} minutes apart.`,
      input: anywhere.extend({
        title: FIELDS.title.describe('A few words for listings.'),
        description: FIELDS.description.describe('Why it exists, for the user.'),
        prompt_text: FIELDS.prompt_text.describe(
          'All that the run needs to know. `{{now_local}}` and `{{trigger_id}}` are filled in.',
        ),
        schedule_mode: short.describe('`once`, `interval`, `daily` or `cron`.'),
        timezone_name: short.default('UTC').describe('An IANA zone, such as Europe/Oslo.'),
        schedule_time: short.optional().describe('For `daily`: HH:MM.'),
        once_at: short.optional().describe('For `once`: an ISO date and time, in that zone unless it has an offset.'),
        interval_minutes: z.number().optional().describe('For `interval`.'),
        cron_expression: short.optional().describe('For `cron`, such as `30 2 * * MON-FRI`.'),
        created_by_id: short.default('unknown').describe('Who asked for it.'),
        created_by_name: short.default('unknown').describe('Their name.'),
        tags: FIELDS.tags.optional().describe('`fire_on_reload` adds a run whenever it is created or enabled.'),
        enabled: z.boolean().default(true).describe('Whether it fires.'),
      }),
      effect: 'changes',
      run(input, call) {
        const { title, description, prompt_text: prompt, tags, enabled, interval_minutes } = input;
        const { schedule_mode: mode, timezone_name: timezone, schedule_time: time, once_at: at } = input;
        const schedule = { mode, timezone, time, at, interval_minutes, expression: input.cron_expression };
        const createdBy = { id: input.created_by_id, name: input.created_by_name };
        return scheduled(triggers().create({ title, description, prompt, tags, enabled, schedule, createdBy }, call));
      },
    }),
    tool({
      name: 'update_trigger',
      description: 'Changes a trigger, unless it has permissions that this session lacks.',
      input: oneTrigger.extend({
        updates_json: z
          .string()
          .max(30_000)
          .describe(
            'A JSON object with any of `title`, `description`, `prompt_text`, `enabled`, `tags`, `created_by` and `schedule`. A schedule is replaced whole: `mode`, `timezone`, and one of `time`, `at`, `interval_minutes` and `expression`.',
          ),
      }),
      effect: 'destroys',
      run: ({ trigger_id: id, updates_json: json }, call) => scheduled(triggers().update(id, parseUpdates(json), call)),
    }),
    tool({
      name: 'toggle_trigger',
      description: 'Pauses or resumes a trigger. Times that pass while it is paused are not made up.',
      input: oneTrigger.extend({ enabled: z.boolean().describe('False pauses it.') }),
      effect: 'changes',
      run({ trigger_id: id, enabled }, call) {
        if (enabled) return scheduled(triggers().update(id, { enabled }, call));
        triggers().stop(id, 'disable', call);
        return shown(triggers().get(id));
      },
    }),
    tool({
      name: 'delete_trigger',
      description: 'Deletes a trigger and cancels its waiting runs. A run that has started goes on.',
      input: oneTrigger,
      effect: 'destroys',
      run({ trigger_id: id }, call) {
        triggers().stop(id, 'remove', call);
        return { deleted: id };
      },
    }),
    tool({
      name: 'record_fire_result',
      description:
        "Notes in the user's log that you did a trigger's work. It changes neither `last_fired` nor the schedule. Scheduled runs are recorded without it.",
      input: oneTrigger.extend({ fired_at_iso: short.describe('When, as an ISO date and time.') }),
      effect: 'changes',
      run({ trigger_id: id, fired_at_iso: at }, call) {
        instantOf(at, 'UTC');
        return shown(triggers().annotate(id, call));
      },
    }),
    tool({
      name: 'check_monitor_status',
      description:
        "Says whether this workspace's folder monitors are running or in a turn, and how many files and runs are waiting.",
      input: anywhere,
      effect: 'reads',
      run: () => monitorStatus(triggers().store, host.workspace.key),
    }),
  ];
}

function previewOf(trigger: Trigger): Fields {
  const cut = (text: string): string => ellipsized(text, PREVIEW_CHARACTERS);
  return triggerRecordOf({ ...trigger, prompt: cut(trigger.prompt), description: cut(trigger.description) });
}
