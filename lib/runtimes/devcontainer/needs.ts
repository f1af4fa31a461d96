import { readFileSync } from 'node:fs';
import path from 'node:path';
import { hexDigest } from '../../system/digest.ts';
import { hostPath } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { folderKey, recall, remember } from '../../workspace/memory.ts';
import { buildContextPowers } from './build-context.ts';
import { scriptsNamed } from './command-scripts.ts';
import { type DevcontainerConfig, type DevcontainerSettings, dockerfileOf } from './config.ts';
import { defaultMountSource, projectSources } from './layout.ts';
import { hostPathPowers, mountPowers, type Needs, optionPower, runOptionPowers } from './powers.ts';
import type { Project } from './project.ts';
import { buildOptionNeeds, runArgumentNeeds, runOptions } from './run-arguments.ts';
import type { HostScript } from './script-changes.ts';
import { namesRead, substitute } from './variables.ts';

export type OpenAction = 'attach' | 'start';

/** What is known beyond the project's own files. */
export interface Additions {
  /** From the image and the Features. */
  settings?: DevcontainerSettings[];
  /** The mount that the Dev Containers CLI says it will make for the project. */
  workspaceMount?: string;
  variables?: string[];
  /** The powers for access to the repository, and for the real mounts of an existing container. */
  powers?: Approval[];
  /** The command that runs Compose. Default: `docker`. */
  engine?: string;
  /** Set if the containers get only the powers that this accepts. */
  keeps?: (power: Approval) => boolean;
}

export async function projectNeeds(
  project: Project,
  action: OpenAction,
  localEnv: Record<string, string>,
  additions: Additions,
): Promise<Needs> {
  const { folder } = project;
  const written = [project.config, ...(additions.settings ?? [])].map((entry) => ({ ...entry, customizations: null }));
  const sources = projectSources(project, localEnv);
  const config = substitute(project.config, sources);
  const own: Needs = {
    variables: [...namesRead(written, 'localEnv'), ...(additions.variables ?? [])],
    powers: [
      ...substitute(written, sources).flatMap((settings) => settingsPowers(settings, folder)),
      ...(config.hostRequirements?.gpu ? [optionPower('--gpus', 'all')] : []),
      ...workspaceMountPowers({ ...project, config }, additions),
      ...(additions.powers ?? []),
    ],
  };
  const parts = [runArgumentNeeds(config.runArgs ?? [], folder), own];
  if (action === 'start') parts.push(buildOptionNeeds(config.build?.options ?? []), startNeeds(project, config));
  if (action === 'start' && config.dockerComposeFile !== undefined) {
    const { composeNeeds } = await import('./compose-needs.ts');
    parts.push(await composeNeeds({ ...project, config }, localEnv, additions.engine ?? 'docker'));
  }
  // Only a start reads Compose files. Any other project's first ports are noted on attaching too.
  if (action === 'start' || config.dockerComposeFile === undefined) {
    const added = addedPortPowers(folder, [...publishedPorts(project), ...parts.flatMap((part) => part.ports ?? [])]);
    if (action === 'start') parts.push({ variables: [], powers: added });
  }
  return {
    variables: parts.flatMap((part) => part.variables),
    powers: parts.flatMap((part) => part.powers).filter((power) => additions.keeps?.(power) ?? true),
    scripts: parts.flatMap((part) => part.scripts ?? []),
  };
}

/** What initializeCommand and the build need. The command is approved as written, without its variables' values. */
function startNeeds({ folder, configFile, config: written }: Project, config: DevcontainerConfig): Needs {
  const scripts = commandScripts(folder, config.initializeCommand);
  const powers: Approval[] = config.initializeCommand
    ? [{ kind: 'host-command', command: written.initializeCommand }]
    : [];
  for (const { name, content } of scripts)
    powers.push({ kind: 'host-script', file: name, digest: hexDigest(content, 16) });
  for (const file of [config.build?.context, config.build?.dockerfile, config.context, config.dockerFile])
    if (file) powers.push(...hostPathPowers('read', file, folder, path.dirname(configFile)));
  const dockerfile = dockerfileOf(config);
  const context = config.build?.context ?? config.context ?? (dockerfile && path.dirname(dockerfile));
  if (context) powers.push(...buildContextPowers(hostPath(configFile, '..', context)));
  return { variables: [], powers, scripts };
}

function settingsPowers({ privileged, capAdd, securityOpt, mounts }: DevcontainerSettings, folder: string): Approval[] {
  return [
    ...(privileged ? [optionPower('--privileged')] : []),
    ...(capAdd ?? []).flatMap((name) => runOptionPowers('--cap-add', name, folder)),
    ...(securityOpt ?? []).flatMap((value) => runOptionPowers('--security-opt', value, folder)),
    // The Dev Containers CLI joins an object's fields without quoting, so each may hold more fields.
    ...(mounts ?? []).flatMap((mount) =>
      mountPowers(
        typeof mount === 'string' ? mount : `type=${mount.type},src=${mount.source ?? ''},dst=${mount.target}`,
        folder,
      ),
    ),
  ];
}

function workspaceMountPowers({ folder, config }: Project, additions: Additions): Approval[] {
  const mount = additions.workspaceMount ?? config.workspaceMount;
  if (mount !== undefined) return mountPowers(mount ?? '', folder);
  return config.dockerComposeFile === undefined ? hostPathPowers('mount', defaultMountSource(folder), folder) : [];
}

/** The workspace can edit the files that the command runs, so their contents are part of what is approved. */
function commandScripts(folder: string, command: DevcontainerConfig['initializeCommand']): HostScript[] {
  if (!command) return [];
  const parts = typeof command === 'object' ? Object.values(command).flat().map(String) : [String(command)];
  return scriptsNamed(parts, folder).map((file) => ({
    name: path.relative(folder, file),
    content: readFileSync(file),
  }));
}

/** The ports that `appPort` and `runArgs` have the engine open on the host, as written. */
function publishedPorts({ config }: Project): string[] {
  const options = runOptions(config, '-p', '--publish');
  return [...[config.appPort ?? []].flat(), ...options.map(({ value }) => value ?? '')].map(shown);
}

/** A port that was added after the project's first session may be the agent's, so only such a port needs approval. */
function addedPortPowers(folder: string, listed: string[]): Approval[] {
  const key = folderKey(folder);
  const { publishedPorts: known, ports: answers } = recall(key);
  const original = known ?? (answers ? [] : listed);
  if (!known) remember(key, { publishedPorts: original });
  return listed.filter((port) => !original.includes(port)).map((port) => ({ kind: 'port', port }));
}
