import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { loadProject, type Project, realFolder } from '../devcontainer/project.ts';
import { type DevpodRecord, readProvider, readUpResult } from './records.ts';
import type { DevpodSettings } from './settings.ts';

const DEFAULT_CONFIG_PATHS = ['.devcontainer/devcontainer.json', '.devcontainer.json'];

/** The project on the host that DevPod reads when it starts this workspace: a local folder, or its own clone. */
export function projectOf(settings: DevpodSettings, record: DevpodRecord): Project | undefined {
  const sources = record.source?.localFolder ?? cloneOnHost(settings, record);
  if (!sources || !existsSync(sources)) return undefined;
  const folder = realFolder(sources);
  const configFile = configFileOf(folder, record);
  return configFile === undefined ? undefined : loadProject(folder, configFile);
}

export function isWorkspaceOf(project: Project, record: DevpodRecord): boolean {
  const folder = record.source?.localFolder;
  return (
    folder !== undefined && isSame(folder, project.folder) && isSame(configFileOf(folder, record), project.configFile)
  );
}

function configFileOf(folder: string, { devContainerPath }: DevpodRecord): string | undefined {
  const candidates = devContainerPath ? [devContainerPath] : DEFAULT_CONFIG_PATHS;
  return candidates.map((relative) => path.join(folder, relative)).find((file) => existsSync(file));
}

function cloneOnHost(settings: DevpodSettings, record: DevpodRecord): string | undefined {
  if (readProvider(settings, record.provider?.name).hasRemoteAgent) return undefined;
  const clone = readUpResult(settings, record)?.contentFolder;
  return clone && path.join(clone, record.source?.gitSubDir ?? '');
}

/** DevPod keeps a path as it was typed, symbolic links and letter case included. */
function isSame(file: string | undefined, other: string): boolean {
  return file !== undefined && existsSync(file) && realpathSync.native(file) === realpathSync.native(other);
}
