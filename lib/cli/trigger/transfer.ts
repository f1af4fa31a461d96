import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Launch } from '../../runs/run.ts';
import { selectWorkspace } from '../../runtimes/select.ts';
import { launchOf, withScheduler } from '../../session/launch.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { localTime } from '../../system/wording.ts';
import { importTriggers, readTriggerFile, TRIGGER_FILE, triggerFileText } from '../../triggers/trigger-file.ts';
import { Triggers } from '../../triggers/triggers.ts';
import { writeConfined } from '../../workspace/host-paths.ts';
import { expectedReach, type Reach } from '../../workspace/planted/reach.ts';
import { type Invocation, specOf } from '../command.ts';
import { ownHost } from '../hosted/run.ts';
import { print, printAsIs } from '../output.ts';
import { printError } from '../terminal/user.ts';
import { checkLaunch } from './check.ts';
import { openTriggers, shortId } from './lookup.ts';
import { haveScheduled } from './report.ts';

export async function importFile(invocation: Invocation): Promise<number> {
  const { options, operands, cleanup } = invocation;
  const file = fileAt(operands[0] ?? '.');
  const launch = withScheduler(await launchOf(specOf(invocation)));
  const { good, bad } = readTriggerFile(file, launch, Date.now(), await reachOf(launch));
  for (const problem of bad) printError(problem);
  const automation = prepareWorker(await ownHost(cleanup), options, cleanup);
  const triggers = new Triggers(automation.worker.queue);
  const wanted = options.disabled ? good.map((given) => ({ ...given, enabled: false })) : good;
  const willRun = wanted.some(({ enabled = true }) => enabled);
  const folder = willRun ? await checkLaunch(automation, launch, path.dirname(file)) : undefined;
  const { store } = triggers.queue;
  const results = importTriggers(
    triggers,
    wanted.map((given) => ({ ...given, folder })),
  );
  for (const { trigger, isNew } of results) {
    const { nextDueAt, enabled, title } = trigger;
    const idle = enabled ? 'its time is past, so it will not run' : 'disabled';
    const next = nextDueAt === undefined ? idle : `next at ${localTime(nextDueAt)}`;
    print(`${shortId(trigger)}  ${title}: ${isNew ? next : 'here already, and left as it is'}`);
  }
  const count = results.filter(({ isNew }) => isNew).length;
  note(`Imported ${count} of ${good.length + bad.length} into ${launch.name}.`);
  if (bad.length > 0) note('Correct the records named above and import again: none is added twice.');
  const stored = results.map(({ trigger }) => trigger);
  await haveScheduled(store, stored, options);
  return bad.length > 0 ? 1 : 0;
}

export async function exportFile(invocation: Invocation): Promise<number> {
  const [target = '-'] = invocation.operands;
  const launch = await launchOf(specOf(invocation));
  const { key, name } = launch;
  const all = openTriggers(invocation.cleanup).list(key);
  // Whatever reads the file would run the prompt of a task in the checkout itself.
  const triggers = all.filter((trigger) => !trigger.launch.tasks);
  const text = triggerFileText(triggers, Date.now());
  const file = target === '-' ? undefined : fileAt(target);
  if (file && existsSync(file) && !invocation.options.overwrite)
    throw new Failure('file-exists', `${file} exists.`, { fix: 'Add --overwrite to replace it, or name another.' });
  if (file) writeConfined(file, text, await reachOf(launch));
  else printAsIs(text);
  note(`Exported ${triggers.length} from ${name}${file ? ` to ${file}` : ''}.`);
  for (const trigger of all.filter((one) => one.launch.tasks))
    warn(`Left out ${shortId(trigger)} (${trigger.title}): the file cannot say that it starts tasks.`);
  return triggers.length < all.length ? 1 : 0;
}

async function reachOf({ request }: Launch): Promise<Reach> {
  return expectedReach(await selectWorkspace(request));
}

/** A folder stands for the trigger file in it. */
function fileAt(given: string): string {
  return path.resolve(given, existsSync(given) && statSync(given).isDirectory() ? TRIGGER_FILE : '');
}
