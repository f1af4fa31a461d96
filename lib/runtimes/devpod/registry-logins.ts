import { existsSync } from 'node:fs';
import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { Failure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { homeFolder, hostPath, statePath } from '../../system/paths.ts';
import { hasFeatures } from '../devcontainer/config.ts';
import type { Project } from '../devcontainer/project.ts';
import type { PodProvider } from './records.ts';
import type { PodTool } from './tools.ts';

// A provider without Docker builds the image inside the container. DevPod offers that build every registry login that
// it can find on the host, and has no option against it.

/** Whether starting this project would offer the host's logins to a build. */
export function wouldOfferLogins(tool: PodTool, provider: PodProvider, project: Project | undefined): boolean {
  return provider.buildsInside && !tool.canWithholdLogins && needsBuild(project);
}

/** Without the project's files, we must assume that the workspace needs a build. */
function needsBuild(project: Project | undefined): boolean {
  const config = project?.config ?? {};
  return !config.image || Boolean(config.build ?? config.dockerFile) || hasFeatures(config);
}

/** Variables that lead DevPod to no login of Docker's or Podman's. */
export function withoutRegistryLogins(): Record<string, string> {
  const folder = statePath('devpod', 'no-logins');
  const file = path.join(folder, 'config.json');
  // With no entry at all, Docker's library would turn to the system's keychain.
  if (!existsSync(file)) writeAtomically(file, JSON.stringify({ auths: { 'none.invalid': {} } }));
  return { DOCKER_CONFIG: folder, REGISTRY_AUTH_FILE: file, XDG_RUNTIME_DIR: folder };
}

/** A file of logins that we cannot hide: DevPod finds it through the home folder, which the provider needs too. */
export function findUnhiddenLogins(): string | undefined {
  const configFolders = [path.join(homeFolder(), '.config'), caller().env.XDG_CONFIG_HOME || []].flat();
  const files = configFolders.map((folder) => hostPath(folder, 'containers', 'auth.json'));
  return [...files, path.join(homeFolder(), '.dockercfg')].find((file) => existsSync(file));
}

export function refuseUnhiddenLogins(id: string): void {
  const file = findUnhiddenLogins();
  if (file === undefined) return;
  throw new Failure('not-approved', `DevPod would give the registry logins in ${file} to the build of ${id}.`, {
    fix: 'Move them to ~/.docker/config.json, or use an image that needs no build.',
  });
}
