import { listRuns, runRecordOf } from '../../runs/history.ts';
import type { Run } from '../../runs/run.ts';
import { selectWorkspace } from '../../runtimes/select.ts';
import { requestOf } from '../../session/spec.ts';
import type { Store } from '../../store/database.ts';
import { note } from '../../system/dialog.ts';
import { localTime } from '../../system/wording.ts';
import { describeSchedule } from '../../triggers/schedule.ts';
import { describeTasks, type Trigger, triggerRecordOf, triggerSourceOf } from '../../triggers/trigger.ts';
import type { Invocation } from '../command.ts';
import { factLines, print, printJson, printJsonList } from '../output.ts';
import { printTable } from '../table.ts';
import { namedTrigger, openTriggers, shortId } from './lookup.ts';
import { nextRuns, warnIfUnscheduled } from './report.ts';

export async function list({ options, typed, cleanup }: Invocation): Promise<void> {
  const key = typed.workspace === undefined ? undefined : (await selectWorkspace(requestOf(options))).key;
  const stored = openTriggers(cleanup);
  const { store } = stored.queue;
  const triggers = stored.list(key);
  if (options.json) printJsonList(triggers, triggerRecordOf);
  else if (triggers.length === 0) note('There are no triggers. `codex-devpod trigger add` makes one.');
  else printTriggers(store, triggers);
  warnIfUnscheduled(store, triggers);
}

export function show(invocation: Invocation): void {
  const triggers = openTriggers(invocation.cleanup);
  const { store } = triggers.queue;
  const trigger = namedTrigger(triggers, invocation);
  const last = lastRun(store, trigger);
  if (invocation.options.json) printJson({ ...triggerRecordOf(trigger), last_run: last ? runRecordOf(last) : null });
  else print(details(trigger, last));
  warnIfUnscheduled(store, [trigger]);
}

function lastRun(store: Store, trigger: Trigger): Run | undefined {
  return listRuns(store, { source: triggerSourceOf(trigger), limit: 1 })[0];
}

function printTriggers(store: Store, triggers: Trigger[]): void {
  const rows = triggers.map((trigger) => {
    const { nextDueAt, enabled, schedule, launch, creator, title } = trigger;
    const next = nextDueAt === undefined ? (enabled ? 'never' : 'disabled') : localTime(nextDueAt);
    const last = lastRun(store, trigger)?.state ?? '';
    return [shortId(trigger), describeSchedule(schedule), next, last, launch.name, creator, title];
  });
  const columns = [{}, { shrinksTo: 16 }, {}, {}, { most: 24, shrinksTo: 10 }, {}, { shrinksTo: 16 }];
  const headings = ['ID', 'SCHEDULE', 'NEXT', 'LAST', 'WORKSPACE', 'BY', 'TITLE'];
  printTable([headings, ...rows], columns);
}

function details(trigger: Trigger, last: Run | undefined): string {
  const { launch, createdBy } = trigger;
  const settings = Object.entries(launch.settings).map(([name, value]) => `--${name} ${[value].flat().join(',')}`);
  const facts = {
    Id: trigger.id,
    Title: trigger.title,
    Description: trigger.description,
    Schedule: describeSchedule(trigger.schedule),
    Workspace: launch.name,
    Starts: launch.tasks && describeTasks(launch.tasks),
    Check: launch.tasks?.check?.command,
    Settings: settings.join(' '),
    'Catch-up': trigger.catchUp,
    Conversation: trigger.conversation,
    Timeout: `${trigger.timeoutMs / 1000} s`,
    Retries: trigger.retries,
    Tags: trigger.tags.join(', '),
    Created: `${localTime(trigger.createdAt)} by ${createdBy.name} (${trigger.creator})`,
    'Last run': last && `${last.id}, ${last.state}. ${last.error ?? ''}`.trim(),
    History: last && `codex-devpod runs --source ${triggerSourceOf(trigger)}`,
  };
  return [...factLines(facts, 13), '', ...nextRuns(trigger), '', 'Prompt:', trigger.prompt].join('\n');
}
