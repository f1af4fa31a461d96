import { existsSync } from 'node:fs';
import path from 'node:path';
import { realPath } from '../../system/paths.ts';
import { loadProject, type Project, realFolder, USUAL_FILES } from '../devcontainer/project.ts';
import { type DevpodRecord, readUpResult } from './records.ts';
import type { DevpodSettings } from './settings.ts';

/** The project on the host that DevPod reads when it starts this workspace: a local folder, or its own clone. */
export function projectOf(settings: DevpodSettings, record: DevpodRecord): Project | undefined {
  const sources = record.source?.localFolder ?? cloneOnHost(settings, record);
  if (!sources || !existsSync(sources)) return undefined;
  const folder = realFolder(sources);
  const configFile = configFileOf(folder, record);
  return configFile === undefined ? undefined : loadProject(folder, configFile);
}

/** DevPod keeps a path as it was typed, symbolic links and letter case included. */
export function isWorkspaceOf(project: Project, record: DevpodRecord): boolean {
  const folder = record.source?.localFolder;
  if (!folder || realPath(folder) !== realPath(project.folder)) return false;
  const configFile = configFileOf(folder, record);
  return configFile !== undefined && realPath(configFile) === realPath(project.configFile);
}

function configFileOf(folder: string, { devContainerPath }: DevpodRecord): string | undefined {
  const candidates = devContainerPath ? [devContainerPath] : USUAL_FILES;
  return candidates.map((relative) => path.join(folder, relative)).find((file) => existsSync(file));
}

function cloneOnHost(settings: DevpodSettings, record: DevpodRecord): string | undefined {
  const clone = readUpResult(settings, record)?.contentFolder;
  return clone && path.join(clone, record.source?.gitSubDir ?? '');
}
