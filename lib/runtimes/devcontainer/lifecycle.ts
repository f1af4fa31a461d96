import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Container, Engine } from '../../engines/engine.ts';
import { findCheckout } from '../../git/checkout.ts';
import type { Link } from '../../link/link.ts';
import { note, warn, withProgress } from '../../system/dialog.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { printable } from '../../system/printable.ts';
import { viewsOf } from '../../workspace/binds.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { keepNotice, recordNotice } from '../../workspace/notices.ts';
import type { ExecSettings } from './attach.ts';
import { mask } from './cli-log.ts';
import { lifecycleEntries, type DevcontainerSettings, type Stage, STAGES } from './config.ts';
import { type CommandFailure, followLifecycle, type LifecycleRun } from './lifecycle-run.ts';
import { lifecycleScriptOf, type LifecycleTimes } from './lifecycle-script.ts';
import { type Project, projectName } from './project.ts';
import { SetUpLog } from './set-up-log.ts';
import { substitute } from './variables.ts';

const LIMIT_MS = 2 * 60 * 60_000;
const LOOK_EVERY_MS = 100;
/** Without `waitFor`, a postCreateCommand is taken for a server once it has been silent or has run for this long. */
const SET_UP = { silentMs: 60_000, longestMs: 15 * 60_000 };
/** Without `waitFor`, a later command gets this long. */
const GRACE_MS = 5000;

/** Stops following the life cycle commands, which go on in the container. */
export type StopFollowing = () => Promise<void>;

/** One start of a container, with the life cycle commands that it has. */
export interface LifecycleSite {
  key: string;
  name: string;
  /** The name of the engine, or of whatever else runs the container. */
  runner: string;
  containerId: string;
  times: LifecycleTimes;
  link: Link;
  written: DevcontainerSettings[];
  waitFor?: DevcontainerSettings['waitFor'];
  /** The top folder of the repository there. */
  workTree: string | undefined;
}

/** Runs the life cycle commands of a project's container. */
export async function runLifecycle(
  engine: Engine,
  project: Project,
  container: Container,
  settings: ExecSettings,
): Promise<StopFollowing | undefined> {
  const { Created, State } = await engine.report(container.id);
  const written = lifecycleEntries(container, project.config);
  const top = findCheckout(project.folder)?.top;
  const site = {
    key: project.key,
    name: projectName(project),
    runner: engine.name,
    containerId: container.id,
    written,
    times: { Created, StartedAt: State.StartedAt },
    link: engine.link(container.id, settings.remoteUser),
    waitFor: project.config.waitFor ?? written.findLast((entry) => entry.waitFor)?.waitFor,
    workTree: top && viewsOf(container.binds, top)[0]?.target,
  };
  return runLifecycleAt(site, settings);
}

/** Runs the life cycle commands that are due, waits as `waitFor` says, and follows the rest in the background. */
export async function runLifecycleAt(site: LifecycleSite, settings: ExecSettings): Promise<StopFollowing | undefined> {
  const { name, written, waitFor, link } = site;
  // The mark names the container's start that has been waited for, and says whether its commands have ended.
  const markFile = path.join(workspaceStateFolder(site.key), `${site.runner}-lifecycle-v1`);
  const start = `${site.containerId} ${site.times.StartedAt}`;
  const mark = readText(markFile) ?? '';
  if (mark === `${start} ended` && !written.some((entry) => entry.postAttachCommand)) return undefined;

  const { sources } = settings;
  const environment = { ...safeDirectoryOf(site.workTree), ...settings.environment };
  const script = lifecycleScriptOf(substitute(written, sources), { ...settings, environment }, site.times);
  const isFirstAttach = !mark.startsWith(start);
  const log = new SetUpLog(site);
  let isWaiting = isFirstAttach;
  let fatal: CommandFailure | undefined;
  let hasEnded = false;
  const tell = (text: string): void => {
    if (!isWaiting) return recordNotice(text);
    warn(text);
    keepNotice(text);
  };
  const tellFailure = (failure: CommandFailure): void =>
    tell(`${failureText(failure, name)}\nIts log is ${failure.logFile} in the container.`);
  const following = followLifecycle(link, script, (line) => printable(mask(line, sources.localEnv)), {
    onLine(line, stage, isOurs) {
      if (isOurs && isFirstAttach) log.add(line, stage);
    },
    onEarlierFailure: tellFailure,
    onEnd(failure) {
      hasEnded = true;
      ifPossible(() => writeAtomically(markFile, `${start} ended`));
      if (!failure) return;
      if (isWaiting && !isPast(failure.stage, waitFor ?? 'postCreateCommand')) fatal = failure;
      else tellFailure(failure);
      log.forgetErrors(failure.stage);
    },
  });
  const leave = async (): Promise<void> => {
    await following.then(
      (run) => run.leave(),
      (error: unknown) =>
        isFirstAttach || recordNotice(`The life cycle commands of ${name} did not start: ${messageOf(error)}`),
    );
    const errors = log.save();
    if (errors) recordNotice(errors);
  };
  following.catch(() => undefined);
  if (!isFirstAttach) return leave;

  try {
    const run = await following;
    await wait(run, waitFor, name, log);
    const errors = log.save();
    if (errors) tell(errors);
    if (fatal) {
      const fix = `Correct the cause and try again. There is more output in ${log.file}.`;
      throw new Failure('start-failed', failureText(fatal, name), { fix });
    }
    if (!hasEnded) writeAtomically(markFile, start);
    if (!hasEnded && run.stage)
      note(`The ${run.stage} of ${name} goes on in the background. Its log is ${run.logFile} in the container.`);
    else if (log.hasOutput && !errors) note(`The output of the set-up commands is in ${log.file}.`);
    isWaiting = false;
    return leave;
  } catch (error) {
    await leave();
    throw error;
  }
}

async function wait(
  run: LifecycleRun,
  waitFor: DevcontainerSettings['waitFor'],
  name: string,
  log: SetUpLog,
): Promise<void> {
  const deadline = Date.now() + LIMIT_MS;
  const failed = (problem: string): Failure =>
    new Failure('start-failed', `The set-up commands of ${name} did not end. ${problem}`, {
      fix: 'Try again. If one of them is a server, name an earlier command in "waitFor".',
    });
  const ended = run.ended.then(
    () => true,
    (error: unknown) => Promise.reject(failed(messageOf(error))),
  );
  const until = async (isDone: () => boolean): Promise<boolean> => {
    while (!isDone()) {
      if (await Promise.race([ended, sleep(LOOK_EVERY_MS)])) return true;
      if (Date.now() > deadline) throw failed('They have run for two hours.');
    }
    return false;
  };
  ended.catch(() => undefined);
  // Nothing is said if no command is due.
  if ((await until(() => run.stage !== undefined)) && !run.stage) return;
  await withProgress(`Running the set-up commands of ${name}`, (progress) =>
    until(() => {
      progress.update(log.lastLine);
      return mayGoOn(run, waitFor);
    }),
  );
}

/** An agent cannot see that packages are still being installed, so by default it waits longer than an editor does. */
function mayGoOn({ stage, stageBeganAt, heardAt }: LifecycleRun, waitFor: DevcontainerSettings['waitFor']): boolean {
  if (!isPast(stage, waitFor ?? 'updateContentCommand')) return false;
  if (waitFor) return true;
  const now = Date.now();
  if (stage !== 'postCreateCommand') return now - stageBeganAt > GRACE_MS;
  return now - heardAt > SET_UP.silentMs || now - stageBeganAt > SET_UP.longestMs;
}

function isPast(stage: Stage | undefined, awaited: NonNullable<DevcontainerSettings['waitFor']>): boolean {
  return !!stage && STAGES.indexOf(stage) > STAGES.findIndex((one) => one === awaited);
}

function failureText({ stage, status, lastLines }: CommandFailure, name: string): string {
  const output = lastLines.map((line) => `\n  ${line}`).join('');
  return `The ${stage ?? 'set-up'} of ${name} failed with status ${status}, so no later command ran.${output}`;
}

/** Git refuses a project that another user owns, as the host's user does when the commands run as root. */
function safeDirectoryOf(workTree: string | undefined): Record<string, string> {
  if (!workTree || workTree.endsWith('/*')) return {};
  return { GIT_CONFIG_PARAMETERS: `'safe.directory=${workTree.replaceAll("'", String.raw`'\''`)}'` };
}
