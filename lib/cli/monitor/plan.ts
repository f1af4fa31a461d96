import { existsSync } from 'node:fs';
import path from 'node:path';
import { locateFolder } from '../../monitor/locate.ts';
import type { MonitorPlan } from '../../monitor/plan.ts';
import type { Launch } from '../../runs/run.ts';
import { launchOf, withScheduler } from '../../session/launch.ts';
import type { Automation } from '../../session/worker.ts';
import { openWorkspace, selectTarget } from '../../session/workspace.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { note } from '../../system/dialog.ts';
import { quote } from '../../system/quote.ts';
import { type CommandLine, specOf } from '../command.ts';
import { wantsTasks } from '../hosted/tasks.ts';
import { warnOfMissingVariables } from '../service/summon.ts';
import { monitorSettingsOf } from './settings.ts';
import { taskPlanOf } from './task-plan.ts';

const TRIGGER_FILE = '.codex-monitor-triggers.json';

/** Opens the workspace as a run will, while the user is there to answer its questions. */
export async function checkedPlanOf(line: CommandLine, automation: Automation): Promise<MonitorPlan> {
  if (wantsTasks(line.options)) {
    const plan = await taskPlanOf(line);
    if (line.options.save) warnOfMissingVariables(plan.launch, undefined);
    return plan;
  }
  const launch = withScheduler(await launchOf(specOf(line)));
  const { keyVariable } = await automation.warmUp(launch);
  if (line.options.save) warnOfMissingVariables(launch, keyVariable);
  const plan = await planOf(line.options, launch);
  const file = path.join(plan.folder, TRIGGER_FILE);
  if (existsSync(file))
    note(`${TRIGGER_FILE} is not in use. Read it, then take it in with: codex-devpod trigger import ${quote(file)}`);
  return plan;
}

export async function planOf(options: CommandLine['options'], launch: Launch): Promise<MonitorPlan> {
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
