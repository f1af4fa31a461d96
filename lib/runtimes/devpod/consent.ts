import { statSync } from 'node:fs';
import { hasCode } from '../../system/errors.ts';
import { approveProject } from '../devcontainer/approval.ts';
import type { Project } from '../devcontainer/project.ts';
import { hostValues, namesRead } from '../devcontainer/variables.ts';
import type { UpResult } from './records.ts';

/**
 * The project's variables, if starting it would raise no question and would give the user and directory that we know.
 * Then it does not matter whether it runs, and a warm start need not ask DevPod.
 */
export async function standingApproval(project: Project, known: UpResult): Promise<Record<string, string> | undefined> {
  // Learning what Compose files need costs more than `devpod status` does.
  if (project.config.dockerComposeFile || statSync(project.configFile).mtimeMs > known.savedAtMs) return undefined;
  try {
    const approved = await approveProject(project, { mayStart: false }, 'start', {
      settings: [known.privileges],
    });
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

function readsWithheld(settings: unknown, approved: Record<string, string>): boolean {
  return Object.keys(hostValues(namesRead(settings, 'localEnv'))).some((name) => !(name in approved));
}
