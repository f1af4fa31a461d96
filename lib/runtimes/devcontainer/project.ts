import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { canAsk, choose } from '../../system/dialog.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../../system/errors.ts';
import { dependOn } from '../../system/files.ts';
import { ancestors, hostPath, isWithin } from '../../system/paths.ts';
import { projectKey } from '../../workspace/keys.ts';
import { type DevcontainerConfig, readDevcontainerConfig } from './config.ts';

/** A folder on the host and the `devcontainer.json` chosen for it. */
export interface Project {
  /** The project's folder, with symbolic links resolved. */
  folder: string;
  configFile: string;
  /** The configuration as written: variables are not substituted. */
  config: DevcontainerConfig;
  /** The workspace's key, whichever runtime it is opened with. */
  key: string;
}

export const USUAL_FILES = ['.devcontainer/devcontainer.json', '.devcontainer.json'];

/** The project at or above `startFolder`. A `configFile` that belongs to no folder above is used for `startFolder`. */
export async function findProject(startFolder: string, configFile?: string): Promise<Project> {
  const start = realFolder(startFolder);
  if (configFile !== undefined) return namedProject(start, hostPath(configFile));
  for (const folder of ancestors(start)) {
    const files = configFilesIn(folder);
    if (files[0]) return loadProject(folder, files.length === 1 ? files[0] : await chooseFile(folder, files));
  }
  throw new Failure('no-devcontainer', `There is no devcontainer.json in ${start} or a folder above it.`, {
    fix: 'Add .devcontainer/devcontainer.json, such as {"image": "debian"}, or name a workspace: a folder, docker:CONTAINER, devpod:NAME or ssh://HOST.',
  });
}

export function loadProject(folder: string, configFile: string): Project {
  const key = projectKey(folder, path.relative(folder, configFile));
  return { folder, configFile, config: readDevcontainerConfig(configFile), key };
}

/** A name such as `shop`, or `shop (api)` for `.devcontainer/api/devcontainer.json`. */
export function projectName({ folder, configFile }: Pick<Project, 'folder' | 'configFile'>): string {
  const isUsual = USUAL_FILES.includes(path.relative(folder, configFile));
  return path.basename(folder) + (isUsual ? '' : ` (${path.basename(path.dirname(configFile))})`);
}

/** The folder that a configuration in one of the standard places belongs to. */
export function ownerOf(configFile: string): string | undefined {
  const match = /^(.*?)\/\.devcontainer(?:\.json|\/(?:[^/]+\/)?devcontainer\.json)$/s.exec(hostPath(configFile));
  return match && existsSync(hostPath(configFile)) ? match[1] || '/' : undefined;
}

export function realFolder(folder: string): string {
  const fix =
    'Check the spelling. A workspace is a folder, a DevPod name, docker:CONTAINER or ssh://HOST.\n' +
    '`codex-devpod --help` lists the commands.';
  try {
    // `hostPath` would drop `link/..` without following the link.
    const located = /^[^/]/.test(folder) ? `${hostPath()}/${folder}` : folder;
    if (statSync(located).isDirectory()) return realpathSync.native(located);
  } catch (cause) {
    const isMissing = hasCode(cause, 'ENOENT', 'ENOTDIR');
    const message = isMissing ? `There is no folder ${folder}.` : `Cannot open ${folder}: ${messageOf(cause)}`;
    throw new Failure('no-such-folder', message, { fix, cause });
  }
  throw new Failure('no-such-folder', `${folder} is a file, not a folder.`, {
    fix: 'Name the project folder. A devcontainer.json is named with --config.',
  });
}

function namedProject(start: string, file: string): Project {
  if (!/^\.?devcontainer\.json$/.test(path.basename(file))) {
    const fix = 'The Dev Containers tools accept only files named devcontainer.json or .devcontainer.json.';
    throw usageFailure(`--config ${file} is not a devcontainer.json.`, fix);
  }
  const owner = ownerOf(file);
  if (owner === undefined) return loadProject(start, file);
  const folder = realFolder(owner);
  return loadProject(isWithin(folder, start) ? folder : start, path.join(folder, path.relative(owner, file)));
}

/** The specification's order: the first place that has a file wins. */
function configFilesIn(folder: string): string[] {
  for (const name of ['.devcontainer', '.devcontainer.json']) dependOn(path.join(folder, name));
  const usual = USUAL_FILES.map((name) => path.join(folder, name)).find((file) => existsSync(file));
  if (usual) return [usual];
  const parent = path.join(folder, '.devcontainer');
  if (!existsSync(`${parent}/`)) return [];
  return readdirSync(parent)
    .sort()
    .map((name) => path.join(parent, name, 'devcontainer.json'))
    .filter((file) => existsSync(file));
}

async function chooseFile(folder: string, files: string[]): Promise<string> {
  if (canAsk()) {
    const choices = files.map((file) => ({ value: file, label: path.relative(folder, file) }));
    return choose('Which devcontainer?', choices);
  }
  const names = files.map((file) => `\n  ${path.relative(hostPath(), file)}`).join('');
  throw new Failure('several-devcontainers', `${folder} has several devcontainers:${names}`, {
    fix: 'Choose one with --config FILE.',
  });
}

export function lockfileOf({ configFile }: Project): string {
  return configFile.replace(/\.json$/, '-lock.json');
}
