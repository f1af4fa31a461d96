import { statSync } from 'node:fs';
import { silently } from '../../system/dialog.ts';
import { hasCode } from '../../system/errors.ts';
import { approveProject } from '../devcontainer/approval.ts';
import type { Project } from '../devcontainer/project.ts';
import { hostValues, namesRead } from '../devcontainer/variables.ts';
import type { UpResult } from './records.ts';

/**
 * The project's approved variables, if a start would raise no question and would give the user and directory that we
 * know. Then it does not matter whether the workspace runs, and a warm start need not ask DevPod.
 */
export async function standingApproval(project: Project, known: UpResult): Promise<Record<string, string> | undefined> {
  // Learning what Compose files need costs more than `devpod status` does.
  if (project.config.dockerComposeFile || statSync(project.configFile).mtimeMs > known.savedAtMs) return undefined;
  const additions = { settings: [known.privileges] };
  try {
    const approved = await silently(() => approveProject(project, { mayStart: true }, 'start', additions));
    return readsWithheld(project.config, approved) ? undefined : approved;
  } catch (error) {
    if (hasCode(error, 'not-approved')) return undefined;
    throw error;
  }
}

/** DevPod gives each command the `remoteEnv` of whoever started the workspace. This unsets what is not approved. */
export function withheldVariables(
  project: Project | undefined,
  approved: Record<string, string>,
): Record<string, null> {
  const withheld = Object.entries(project?.config.remoteEnv ?? {}).filter(
    ([name, value]) => name !== 'PATH' && readsWithheld(value, approved),
  );
  return Object.fromEntries(withheld.map(([name]) => [name, null]));
}

/** Whether an approved variable may be in the commands' environment. One that the project does not read is the image's. */
export function reachesCommands(project: Project | undefined, approved: Record<string, string>): boolean {
  const { remoteEnv, ...others } = project?.config ?? {};
  const [inCommands, elsewhere] = [namesRead(remoteEnv, 'localEnv'), namesRead(others, 'localEnv')];
  return Object.keys(approved).some((name) => inCommands.includes(name) || !elsewhere.includes(name));
}

function readsWithheld(settings: unknown, approved: Record<string, string>): boolean {
  return Object.keys(hostValues(namesRead(settings, 'localEnv'))).some((name) => !(name in approved));
}
