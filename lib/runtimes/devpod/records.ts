import { statSync } from 'node:fs';
import path from 'node:path';
import { digestOf } from '../../system/digest.ts';
import { parseObject } from '../../system/fields.ts';
import { listFolder, peek, readText } from '../../system/files.ts';
import { workspacePath, type WorkspacePath } from '../../system/paths.ts';
import { type EnvironmentProbe, PROBES } from '../../workspace/workspace.ts';
import { type DevcontainerSettings, isPort } from '../devcontainer/config.ts';
import { installedPodTools } from './installed.ts';
import { devpodSettings, type DevpodSettings } from './settings.ts';

// DevPod's own files are read directly. No command prints the user or directory, and choosing costs no process.
// A damaged file counts as missing, as it does for DevPod.

const LARGEST_RECORD_BYTES = 16 * 2 ** 20;

/** A `workspace.json`, which is what `devpod list` prints. */
export interface DevpodRecord {
  id: string;
  provider?: { name?: string; options?: { DOCKER_PATH?: { value?: string } } };
  source?: { localFolder?: string; gitRepository?: string; gitSubDir?: string };
  devContainerPath?: string;
  devContainerImage?: string;
  lastUsed?: string;
}

/** What the last `devpod up` left. */
export interface UpResult {
  user: string;
  directory: WorkspacePath;
  environmentProbe: EnvironmentProbe;
  forwardPorts: (number | string)[];
  /** What the project, the image and the Features together asked for. */
  privileges: DevcontainerSettings;
  /** All that they mount, the sources apart. */
  mounts: NonNullable<DevcontainerSettings['mounts']>;
  /** The sources, if they are on this machine. */
  contentFolder: string | undefined;
  /** The container's id, if the provider runs it with this machine's `docker` command. */
  dockerContainer: string | undefined;
  savedAtMs: number;
}

interface ResultFile {
  MergedConfig?: Omit<DevcontainerSettings, 'forwardPorts'> & { containerUser?: string; forwardPorts?: unknown };
  SubstitutionContext?: { ContainerWorkspaceFolder?: string; LocalWorkspaceFolder?: string };
  ContainerDetails?: { ID?: string; Config?: { Labels?: Record<string, string> } };
}

/** Each workspace of each installed tool, by its bare name and by its address. */
export async function listDevpodWorkspaces(): Promise<[string, string][]> {
  const words: [string, string][] = [];
  for (const tool of installedPodTools()) {
    for (const { id } of listRecords(await devpodSettings(tool)))
      words.push([id, tool.title], [`${tool.name}:${id}`, tool.title]);
  }
  return words;
}

/** The workspace that was used last comes first. */
export function listRecords(settings: DevpodSettings): DevpodRecord[] {
  return listFolder(path.join(settings.contextFolder, 'workspaces'))
    .flatMap((folder) => readPodRecord(settings, path.basename(folder)) ?? [])
    .sort((a, b) => (b.lastUsed ?? '').localeCompare(a.lastUsed ?? ''));
}

export function readPodRecord({ contextFolder }: DevpodSettings, id: string): DevpodRecord | undefined {
  const record = readRewritten<DevpodRecord>(path.join(contextFolder, 'workspaces', id, 'workspace.json'));
  return record && { ...record, id };
}

/** Undefined until the workspace has come up once. The file holds host variables, so none of it goes in a message. */
export function readUpResult(settings: DevpodSettings, record: DevpodRecord): UpResult | undefined {
  const { tool, contextFolder } = settings;
  const file = path.join(contextFolder, 'workspaces', record.id, 'workspace_result.json');
  const result = readRewritten<ResultFile>(file);
  const folder = result?.SubstitutionContext?.ContainerWorkspaceFolder;
  if (!result || !folder) return undefined;
  const isHere = !readProvider(settings, record.provider?.name).hasRemoteAgent;
  const usesDocker = isHere && path.basename(record.provider?.options?.DOCKER_PATH?.value ?? '') === 'docker';
  const { remoteUser, containerUser, privileged, capAdd, securityOpt, mounts } = result.MergedConfig ?? {};
  const contentFolder = result.SubstitutionContext?.LocalWorkspaceFolder;
  // Mounts of the sources are judged from the project's file, since on another machine they have that machine's paths.
  const isOfSources = (mount: unknown): boolean => !!contentFolder && JSON.stringify(mount).includes(contentFolder);
  return {
    user: remoteUser || result.ContainerDetails?.Config?.Labels?.[`${tool.name}.user`] || containerUser || 'root',
    privileges: { privileged, capAdd, securityOpt, mounts: mounts?.filter((mount) => !isOfSources(mount)) },
    mounts: mounts ?? [],
    directory: workspacePath(folder, `./${record.source?.gitSubDir ?? ''}`),
    environmentProbe: PROBES.find((probe) => probe === result.MergedConfig?.userEnvProbe) ?? 'loginInteractiveShell',
    forwardPorts: [result.MergedConfig?.forwardPorts].flat().filter(isPort),
    contentFolder: isHere ? contentFolder : undefined,
    dockerContainer: usesDocker ? /^[\da-f]{64}$/.exec(result.ContainerDetails?.ID ?? '')?.[0] : undefined,
    savedAtMs: statSync(file).mtimeMs,
  };
}

/** Changes when DevPod's files describe another workspace or container, and not when it is merely used. */
export function stampOf(settings: DevpodSettings, id: string): string {
  const record = readPodRecord(settings, id);
  return digestOf([{ ...record, lastUsed: undefined }, record && readUpResult(settings, record)]);
}

/** DevPod writes these files whenever we start or connect, so a session depends on `stampOf` and not on their times. */
function readRewritten<Content>(file: string): Content | undefined {
  return parseObject<Content>(peek(file, LARGEST_RECORD_BYTES)?.toString());
}

export interface PodProvider {
  /**
   * The provider runs DevPod's agent on another machine, as the SSH and cloud providers do. A local agent writes the
   * host's environment into the container.
   */
  hasRemoteAgent: boolean;
  /** The provider has no Docker, and so builds an image inside the container, as the Kubernetes provider does. */
  buildsInside: boolean;
}

export function readProvider({ contextFolder }: DevpodSettings, name: string | undefined): PodProvider {
  const file = name && path.join(contextFolder, 'providers', name, 'provider.json');
  const definition = parseObject<{ agent?: { local?: unknown; driver?: string } }>(file && readText(file));
  const { local, driver } = definition?.agent ?? {};
  return {
    hasRemoteAgent: definition !== undefined && [undefined, '', 'false', false].includes(local as string),
    buildsInside: (driver || 'docker') !== 'docker',
  };
}
