import path from 'node:path';
import type { Launch } from '../../runs/run.ts';
import type { Automation } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import { isWithin, type WorkspacePath, workspacePath } from '../../system/paths.ts';

/**
 * Opens the workspace as a run will, so that its questions are asked and its failures seen while the user is there.
 * Gives the workspace's path for `hostFolder` if that is in the project, or else the directory that Codex works in.
 */
export async function checkLaunch(automation: Automation, launch: Launch, hostFolder?: string): Promise<WorkspacePath> {
  note(`Checking that Codex can work in ${launch.name}.`);
  await automation.warmUp(launch);
  const { forward = [] } = launch.settings;
  const borrowed = forward.flatMap((list) => list.split(',')).filter((what) => /^(env:|ssh-agent$)/.test(what));
  if (borrowed.length > 0)
    warn(`--forward ${borrowed.join(', ')} is taken from the service's environment, not from this shell's.`);
  return automation.worker.pool.use(launch, ({ bridge: { remote } }) => {
    const project = launch.request.workdir === undefined ? remote.workspace.hostFolder : undefined;
    const below = project && hostFolder && isWithin(project, hostFolder) ? path.relative(project, hostFolder) : '.';
    return Promise.resolve(workspacePath(remote.directory, below));
  });
}
