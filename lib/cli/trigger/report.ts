import type { Settings } from '../../settings/table.ts';
import type { Store } from '../../store/database.ts';
import { warn } from '../../system/dialog.ts';
import { localTime } from '../../system/wording.ts';
import { isScheduled } from '../../triggers/presence.ts';
import { describeSchedule, slotsAfter } from '../../triggers/schedule.ts';
import { zoned } from '../../triggers/times.ts';
import { describeTasks, type Trigger, triggerRecordOf } from '../../triggers/trigger.ts';
import { print, printJson } from '../output.ts';
import { mentionInstall, summonService } from '../service/summon.ts';
import { shortId } from './lookup.ts';

const SHOWN_RUNS = 3;

/** Prints the trigger that `add`, `edit`, `enable` or `disable` has stored. */
export function report(trigger: Trigger, asJson = false): void {
  const heading = `${shortId(trigger)}  ${trigger.title}: ${describeSchedule(trigger.schedule)}, in ${trigger.launch.name}`;
  const { tasks } = trigger.launch;
  if (asJson) printJson(triggerRecordOf(trigger));
  else
    print([heading, ...(tasks ? [`Each run starts ${describeTasks(tasks)}.`] : []), ...nextRuns(trigger)].join('\n'));
}

/** Lines with the next slots: each in the trigger's zone, in the user's zone if that differs, and in UTC. */
export function nextRuns({ schedule, nextDueAt, enabled, owesRun }: Trigger): string[] {
  const slots = nextDueAt === undefined ? [] : [nextDueAt, ...slotsAfter(schedule, nextDueAt, SHOWN_RUNS - 1)];
  const lines = slots.map((at) => {
    const own = wallTime(at, schedule.timezone);
    const utc = schedule.timezone !== 'UTC' && `${wallTime(at, 'UTC')} UTC`;
    const elsewhere = [localTime(at) !== own && `${localTime(at)} here`, utc].filter(Boolean).join(', ');
    return `${own} ${schedule.timezone}${elsewhere && `  (${elsewhere})`}`;
  });
  if (owesRun) lines.unshift('at once (fire_on_reload)');
  if (lines.length === 0) return [enabled ? 'It has no more runs.' : 'It is disabled.'];
  return ['Next runs:', ...lines.map((line) => `  ${line}`)];
}

/** Starts the service if one of these triggers is to fire. */
export async function haveScheduled(store: Store, triggers: Trigger[], settings: Settings): Promise<void> {
  if (triggers.some(isWaiting) && (await summonService(store, settings))) mentionInstall(store);
  else warnIfUnscheduled(store, triggers);
}

export function warnIfUnscheduled(store: Store, triggers: Trigger[]): void {
  const keys = new Set(triggers.filter(isWaiting).map(({ launch }) => launch.key));
  if ([...keys].every((key) => isScheduled(store, key))) return;
  warn('No scheduler is running, so nothing will fire yet. Run `codex-devpod service start`, or `service run`.');
}

function isWaiting({ nextDueAt, owesRun }: Trigger): boolean {
  return nextDueAt !== undefined || owesRun;
}

function wallTime(at: number, zone: string): string {
  return zoned(at, zone).toString().slice(0, 19).replace('T', ' ');
}
