import { userInfo } from 'node:os';
import type { Launch } from '../../runs/run.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { draftTrigger, reviseTrigger } from '../../triggers/draft.ts';
import { Triggers } from '../../triggers/triggers.ts';
import type { NewTrigger, Trigger, TriggerChanges } from '../../triggers/trigger.ts';
import type { Invocation } from '../command.ts';
import { ownHost } from '../hosted/run.ts';
import { changesOf, editedLaunch, newLaunch } from './arguments.ts';
import { checkLaunch } from './check.ts';
import { namedTrigger, openTriggers, shortId } from './lookup.ts';
import { haveScheduled, report } from './report.ts';

const EXAMPLE = 'For example: codex-devpod trigger add --daily 03:00 "Update the dependencies"';

export async function add(invocation: Invocation): Promise<void> {
  const { options, operands, cleanup } = invocation;
  const { schedule, prompt, ...details } = await changesOf(options, operands[0]);
  if (!schedule) throw usageFailure('Say when, with --at, --every, --daily or --cron.', EXAMPLE);
  if (prompt === undefined) throw usageFailure('A trigger needs a prompt.', EXAMPLE);
  // A user with no entry in the password database has no name.
  const name = ifPossible(() => userInfo().username);
  const given: NewTrigger = {
    ...details,
    schedule,
    prompt,
    creator: 'user',
    createdBy: name === undefined ? undefined : { id: name, name },
    enabled: !options.disabled,
    launch: await newLaunch(invocation),
  };
  const askedAt = Date.now();
  draftTrigger(given, askedAt);
  const automation = prepareWorker(await ownHost(cleanup), options, cleanup);
  const { queue } = automation.worker;
  const folder = given.enabled ? await checkLaunch(automation, given.launch) : undefined;
  // A one-off whose time came during the check is due, not past.
  const trigger = new Triggers(queue).create({ ...given, folder }, schedule.mode === 'once' ? askedAt : Date.now());
  report(trigger, options.json);
  await haveScheduled(queue.store, [trigger], options);
}

export function edit(invocation: Invocation): Promise<void> {
  return revise(invocation, async (before) => {
    const changes = await changesOf(invocation.options, invocation.operands[1], before);
    const launch = await editedLaunch(invocation, before.launch);
    if (!launch && Object.values(changes).every((value) => value === undefined))
      throw usageFailure('There is nothing to change.', 'Run `codex-devpod trigger edit --help` for the options.');
    const placeOf = ({ request, tasks }: Launch): string => JSON.stringify([request, tasks !== undefined]);
    const isMoved = launch && placeOf(launch) !== placeOf(before.launch);
    return { ...changes, launch, folder: isMoved ? '.' : undefined };
  });
}

export function enable(invocation: Invocation): Promise<void> {
  return revise(invocation, () => Promise.resolve({ enabled: true }));
}

export function disable(invocation: Invocation): Promise<void> {
  return revise(invocation, () => Promise.resolve({ enabled: false }));
}

export function remove(invocation: Invocation): void {
  const triggers = openTriggers(invocation.cleanup);
  const trigger = namedTrigger(triggers, invocation);
  triggers.remove(trigger.id);
  note(`Removed ${shortId(trigger)} (${trigger.title}). Its runs stay in the history.`);
}

async function revise(invocation: Invocation, changesTo: (before: Trigger) => Promise<TriggerChanges>): Promise<void> {
  const automation = prepareWorker(await ownHost(invocation.cleanup), invocation.options, invocation.cleanup);
  const triggers = new Triggers(automation.worker.queue);
  const before = namedTrigger(triggers, invocation);
  const changes = await changesTo(before);
  const after = reviseTrigger(before, changes, Date.now());
  if (after.enabled && (changes.enabled ?? changes.launch)) {
    const directory = await checkLaunch(automation, after.launch);
    if (after.folder === '.') changes.folder = directory;
  }
  const trigger = triggers.updateFrom(before, changes);
  report(trigger, invocation.options.json);
  await haveScheduled(triggers.queue.store, [trigger], invocation.options);
}
