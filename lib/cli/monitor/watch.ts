import { existsSync } from 'node:fs';
import path from 'node:path';
import { locateFolder } from '../../monitor/locate.ts';
import { Monitor } from '../../monitor/monitor.ts';
import type { MonitorPlan, MonitorSettings } from '../../monitor/plan.ts';
import { promptFor } from '../../monitor/prompt.ts';
import { claimMonitor, monitorSourceOf, refuseIfWatched, saveMonitor } from '../../monitor/registry.ts';
import { WatchScope } from '../../monitor/scope.ts';
import { listRuns } from '../../runs/history.ts';
import type { Launch, Run } from '../../runs/run.ts';
import { launchOf, withScheduler } from '../../session/launch.ts';
import { prepareWorker } from '../../session/worker.ts';
import { openWorkspace, selectTarget } from '../../session/workspace.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { note, warn } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { inspect } from '../../system/no-links.ts';
import { isWithin } from '../../system/paths.ts';
import { printable } from '../../system/printable.ts';
import { quote } from '../../system/quote.ts';
import { liveService } from '../../triggers/presence.ts';
import { type Invocation, specOf } from '../command.ts';
import { print, printAsIs } from '../output.ts';
import { inRealFolder, monitorSettingsOf } from './settings.ts';

const TRIGGER_FILE = '.codex-monitor-triggers.json';

export function run(invocation: Invocation): Promise<number | void> {
  const { options, operands } = invocation;
  const modes = (['dry-run', 'save', 'watch-once'] as const).filter((name) => options[name]);
  if (modes.length > 1) throw usageFailure(`--${modes.join(' and --')} do not go together.`, 'Give one of them.');
  if (operands.length !== Number(options['dry-run'] ?? false))
    throw usageFailure('A file goes with --dry-run, and only with it.', 'Name the folder with --watch-path DIR.');
  const settings = monitorSettingsOf(options);
  return (options['dry-run'] ? printPrompt : watch)(invocation, settings);
}

async function watch(invocation: Invocation, settings: MonitorSettings): Promise<number> {
  const { options, cleanup } = invocation;
  const { folder } = settings;
  const isOnce = options['watch-once'] ?? false;
  const launch = withScheduler(await launchOf(specOf(invocation)));
  const adopts = ({ cause, source }: Pick<Run, 'cause' | 'source'>): boolean =>
    source === monitorSourceOf(row) ||
    (cause === 'trigger' && !isOnce && listRuns(store, { source, limit: 1 })[0]?.launch.key === launch.key);
  const automation = prepareWorker(options, adopts, cleanup);
  const { worker } = automation;
  const { store } = worker.queue;
  if (!options.save) refuseIfWatched(store, folder);
  await automation.warmUp(launch);
  const plan = await planOf(options, launch);
  // A container may have taken minutes to build, so a file that arrived since we started counts as new.
  const row = (options.save ? saveMonitor : claimMonitor)(store, plan, performance.timeOrigin);
  if (options['new-session']) worker.queue.forgetConversation(monitorSourceOf(row));
  const triggerFile = path.join(folder, TRIGGER_FILE);
  if (existsSync(triggerFile))
    note(
      `${TRIGGER_FILE} is not in use. Read it, then take it in with: codex-devpod trigger import ${quote(triggerFile)}`,
    );
  if (options.save) {
    note(`Saved the monitor of ${folder} for the service.`);
    if (!liveService(store)) warn('The service is not running. Start it with `codex-devpod service install`.');
    return 0;
  }

  const monitor = new Monitor(worker, plan, row, { isOnce });
  cleanup.add(() => monitor.close());
  let status = 0;
  worker.on('ended', (ended) => {
    const { source, state, answer } = ended;
    if (source !== monitorSourceOf(row)) return;
    if (state === 'succeeded' && answer) print(answer);
    if (state !== 'succeeded' && !worker.queue.retryOf(ended)) status = 1;
  });
  worker.start();
  if (!isOnce) {
    (await import('../../triggers/scheduler.ts')).startScheduler(worker, cleanup, {
      workspaceKey: launch.key,
    });
    void monitor.ready.then(() => note(`Watching ${folder}, which is ${plan.directory} in ${launch.name}.`));
  }
  let isEnding = false;
  cleanup.add(() => (isEnding = true));
  await monitor.done;
  if (!isOnce && !isEnding) note(`The monitor of ${folder} was removed.`);
  return isOnce ? status : 0;
}

async function printPrompt(invocation: Invocation, settings: MonitorSettings): Promise<void> {
  const { folder } = settings;
  const [given = ''] = invocation.operands;
  const whole = inRealFolder(existsSync(given) ? given : path.resolve(folder, given));
  const stats = inspect(whole);
  if (!isWithin(folder, whole) || !stats?.isFile())
    throw usageFailure(`${whole} is not a file in ${folder}.`, 'Name a file in the watched folder.');
  const file = path.relative(folder, whole);
  if (!new WatchScope(settings.globs).includes(file))
    warn(`${file} is left out by the globs, so it would start no run.`);
  const plan = await planOf(invocation.options, await launchOf(specOf(invocation)));
  const prompt = promptFor(plan, [{ action: 'created', file, at: stats.ctimeMs }]);
  printAsIs(process.stdout.isTTY ? printable(prompt) : prompt);
}

async function planOf(options: Invocation['options'], launch: Launch): Promise<MonitorPlan> {
  const cleanup = new Cleanup();
  try {
    const workspace = await openWorkspace(await selectTarget(launch), cleanup);
    // The workspace's mounts are known only now, and the paths must not lead out of those either.
    const settings = monitorSettingsOf(options);
    return { ...settings, launch, directory: await locateFolder(settings.folder, workspace, launch.name) };
  } finally {
    await cleanup.run();
  }
}
