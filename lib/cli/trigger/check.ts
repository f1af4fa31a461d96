import path from 'node:path';
import type { Launch } from '../../runs/run.ts';
import type { Automation } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { isWithin, workspacePath } from '../../system/paths.ts';
import { warnOfMissingVariables } from '../service/summon.ts';

/**
 * Opens the workspace as a run will, so that its questions are asked and its failures seen while the user is there.
 * Gives the workspace's path for `hostFolder` if that is in the project, or else the directory that Codex works in.
 */
export async function checkLaunch(automation: Automation, launch: Launch, hostFolder?: string): Promise<string> {
  if (launch.tasks) {
    // Its questions were asked as it was planned, and each task's copy has a path of its own.
    warnOfMissingVariables(launch, undefined);
    return '.';
  }
  note(`Checking that Codex can work in ${launch.name}.`);
  const { bridge, keyVariable } = await automation.warmUp(launch);
  const { directory, workspace } = bridge.remote;
  // The service may open the workspace as soon as the trigger is stored.
  await automation.worker.bridges.close();
  warnOfMissingVariables(launch, keyVariable);
  const project = launch.request.workdir === undefined ? workspace.hostFolder : undefined;
  const below = project && hostFolder && isWithin(project, hostFolder) ? path.relative(project, hostFolder) : '.';
  return workspacePath(directory, below);
}
