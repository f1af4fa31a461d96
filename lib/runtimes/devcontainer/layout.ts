import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Container } from '../../engines/engine.ts';
import { topOf } from '../../git/paths.ts';
import { readText } from '../../system/files.ts';
import { ancestors, hostPath, isWithin } from '../../system/paths.ts';
import type { Project } from './project.ts';
import { substitute, type VariableSources } from './variables.ts';

/** What the Dev Containers tools mount unless told otherwise: the whole git repository that the project is in. */
export function defaultMountSource(folder: string): string {
  return topOf(folder) ?? folder;
}

/** The values of a project's variables. A container that exists knows best where the project is mounted. */
export function projectSources(
  { folder, configFile, config }: Project,
  localEnv: Record<string, string>,
  container?: Container,
): VariableSources {
  // The tool that made the container may have reached the project through a symbolic link.
  const localFolder = container?.labels['devcontainer.local_folder'] ?? folder;
  const sources = { localEnv, localFolder, configFile: container?.labels['devcontainer.config_file'] ?? configFile };
  if (config.workspaceFolder) return { ...sources, containerFolder: substitute(config.workspaceFolder, sources) };
  if (config.dockerComposeFile !== undefined) return { ...sources, containerFolder: '/' };
  const mounted = container && mountedAt(container, localFolder);
  if (mounted) return { ...sources, containerFolder: mounted };
  const inWorkspaces = path.relative(path.dirname(defaultMountSource(localFolder)), localFolder);
  return { ...sources, containerFolder: path.posix.join('/workspaces', inWorkspaces) };
}

/** Where a host folder appears in a container, by the closest mount that holds it. */
export function mountedAt({ binds }: Container, folder: string): string | undefined {
  for (const source of ancestors(folder)) {
    const targets = binds.filter((bind) => bind.source === source).map((bind) => bind.target);
    const target = targets.find((candidate) => isWithin('/workspaces', candidate)) ?? targets[0];
    if (target) return path.posix.join(target, path.relative(source, folder));
  }
  return undefined;
}

export function composeFiles(project: Project): string[] {
  const { folder, configFile, config } = project;
  if (!leavesFilesToCompose(project))
    return [config.dockerComposeFile ?? []].flat().map((file) => hostPath(configFile, '..', file));
  const override = ['docker-compose.override.yml'].filter((name) => existsSync(path.join(folder, name)));
  const names = composeSetting(project, 'COMPOSE_FILE')?.split(path.delimiter) ?? ['docker-compose.yml', ...override];
  return names.map((name) => hostPath(folder, name));
}

/** What the Dev Containers CLI gives Compose as `--env-file`, if anything. */
export function composeDefaultsFile(project: Project): string | undefined {
  return leavesFilesToCompose(project) ? dotEnvFile(project) : undefined;
}

/** Reads a setting as the Dev Containers CLI does: from the project's `.env`, wherever the Compose files are. */
export function composeSetting(project: Project, name: 'COMPOSE_FILE' | 'COMPOSE_PROJECT_NAME'): string | undefined {
  const file = dotEnvFile(project);
  return (file && new RegExp(`^${name}=(.+)$`, 'm').exec(readText(file) ?? '')?.[1]?.trim()) || undefined;
}

function leavesFilesToCompose({ config: { dockerComposeFile } }: Project): boolean {
  return Array.isArray(dockerComposeFile) && dockerComposeFile.length === 0;
}

function dotEnvFile({ folder }: Project): string | undefined {
  const file = path.join(folder, '.env');
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? file : undefined;
}
