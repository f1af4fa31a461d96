import path from 'node:path';
import { COMPOSE_SERVICE, type Container, type Engine } from '../../engines/engine.ts';
import { realPath } from '../../system/paths.ts';
import { composeFiles } from './layout.ts';
import type { Project } from './project.ts';

/** The project's container, whether we, VS Code, the Dev Containers CLI or Compose made it. Prefers a running one. */
export async function findContainer(engine: Engine, project: Project): Promise<Container | undefined> {
  const { dockerComposeFile, service } = project.config;
  const label = dockerComposeFile && service ? `${COMPOSE_SERVICE}=${service}` : 'devcontainer.local_folder';
  const matches = (await engine.list(label)).filter(
    (container) => container.state !== 'removing' && !isDevpods(container) && belongsTo(container, project),
  );
  return matches.find(({ state }) => state === 'running') ?? matches[0];
}

/** DevPod keeps the user, folder and lifecycle of its containers to itself, so only it can open them. */
export function isDevpods({ labels }: Container): boolean {
  if ('devpod.user' in labels || 'devsy.user' in labels) return true;
  // Microsoft's images have this label too, beside their source, and containers inherit both.
  return 'dev.containers.id' in labels && !('dev.containers.source' in labels);
}

function belongsTo({ labels }: Container, project: Project): boolean {
  const { folder, configFile } = project;
  if (labels['com.docker.compose.oneoff'] === 'True') return false;
  const labelledFolder = labels['devcontainer.local_folder'];
  // Older versions of VS Code record no configuration file.
  const labelledFile = labels['devcontainer.config_file'] ?? configFile;
  if (labelledFolder !== undefined) return isSame(labelledFolder, folder) && isSame(labelledFile, configFile);
  const startedFrom = labels['com.docker.compose.project.config_files']?.split(',') ?? [];
  const wanted = composeFiles(project);
  return wanted.length > 0 && wanted.every((file) => startedFrom.some((used) => isSame(used, file)));
}

function isSame(first: string, second: string): boolean {
  return first === second || (path.isAbsolute(first) && realPath(first) === realPath(second));
}
