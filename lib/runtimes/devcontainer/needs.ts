import { readFileSync } from 'node:fs';
import path from 'node:path';
import { hostPath } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import type { Action } from './approval.ts';
import { buildContextPowers } from './build-context.ts';
import { scriptsNamed } from './command-scripts.ts';
import type { DevcontainerConfig, Settings } from './config.ts';
import { defaultMountSource, projectSources } from './layout.ts';
import { capability, hostPathPowers, mountPowers, option, securityOption } from './powers.ts';
import type { Project } from './project.ts';
import { addedPortPowers, publishedPorts } from './published-ports.ts';
import { buildOptionNeeds, runArgumentNeeds } from './run-arguments.ts';
import { type Script, scriptPower } from './script-changes.ts';
import { namesRead, substitute } from './variables.ts';

/** What a devcontainer wants of the host. */
export interface Needs {
  variables: string[];
  /** Commands, privileges and paths, each worded to follow "asks to". The wording is what is remembered. */
  powers: string[];
  /** The files that some of those powers stand for. */
  scripts?: Script[];
  /** The ports that the engine is to publish. */
  ports?: string[];
}

/** What is known beyond the project's own files. */
export interface Additions {
  /** From the image and the Features. */
  settings?: Settings[];
  /** The mount that the Dev Containers CLI says it will make for the project. */
  workspaceMount?: string;
  variables?: string[];
  /** What the way that it gets the repository, and the real mounts of an existing container, need. */
  powers?: string[];
  /** The command that runs Compose. Default: `docker`. */
  engine?: string;
}

export async function projectNeeds(
  project: Project,
  action: Action,
  localEnv: Record<string, string>,
  additions: Additions,
): Promise<Needs> {
  const { folder, configFile } = project;
  const written = [project.config, ...(additions.settings ?? [])].map((entry) => ({ ...entry, customizations: null }));
  const sources = projectSources(project, localEnv);
  const config = substitute(project.config, sources);
  const parts: Needs[] = [
    runArgumentNeeds(config.runArgs ?? [], folder),
    {
      variables: [...namesRead(written, 'localEnv'), ...(additions.variables ?? [])],
      powers: [
        ...substitute(written, sources).flatMap((settings) => settingsPowers(settings, folder)),
        ...(config.hostRequirements?.gpu ? [option('--gpus', 'all')] : []),
        ...workspaceMountPowers({ ...project, config }, additions),
        ...(additions.powers ?? []),
      ],
    },
  ];
  const scripts = action === 'start' ? commandScripts(folder, config.initializeCommand) : [];
  if (action === 'start') {
    const command = config.initializeCommand ? [`run on the host: ${shown(project.config.initializeCommand)}`] : [];
    const buildPaths = [config.build?.context, config.build?.dockerfile, config.context, config.dockerFile];
    const reads = buildPaths.flatMap((file) =>
      file ? hostPathPowers('read', file, folder, path.dirname(configFile)) : [],
    );
    const dockerfile = config.build?.dockerfile ?? config.dockerFile;
    const context = config.build?.context ?? config.context ?? (dockerfile && path.dirname(dockerfile));
    if (context) reads.push(...buildContextPowers(hostPath(configFile, '..', context)));
    parts.push(buildOptionNeeds(config.build?.options ?? []), {
      variables: [],
      powers: [...command, ...scripts.map(scriptPower), ...reads],
    });
  }
  if (action === 'start' && config.dockerComposeFile !== undefined) {
    const { composeNeeds } = await import('./compose-needs.ts');
    parts.push(await composeNeeds({ ...project, config }, localEnv, additions.engine ?? 'docker'));
  }
  // Only a start reads Compose files. Any other project's first ports are noted on attaching too.
  if (action === 'start' || config.dockerComposeFile === undefined) {
    const added = addedPortPowers(folder, [...publishedPorts(project), ...parts.flatMap((part) => part.ports ?? [])]);
    if (action === 'start') parts.push({ variables: [], powers: added });
  }
  return { variables: parts.flatMap((part) => part.variables), powers: parts.flatMap((part) => part.powers), scripts };
}

function settingsPowers({ privileged, capAdd, securityOpt, mounts }: Settings, folder: string): string[] {
  return [
    ...(privileged ? [option('--privileged')] : []),
    ...(capAdd ?? []).map(capability),
    ...(securityOpt ?? []).flatMap(securityOption),
    // The Dev Containers CLI joins an object's fields without quoting, so each may hold more fields.
    ...(mounts ?? []).flatMap((mount) =>
      mountPowers(
        typeof mount === 'string' ? mount : `type=${mount.type},src=${mount.source ?? ''},dst=${mount.target}`,
        folder,
      ),
    ),
  ];
}

function workspaceMountPowers({ folder, config }: Project, additions: Additions): string[] {
  const mount = additions.workspaceMount ?? config.workspaceMount;
  if (mount !== undefined) return mountPowers(mount ?? '', folder);
  return config.dockerComposeFile === undefined ? hostPathPowers('mount', defaultMountSource(folder), folder) : [];
}

/** The workspace can edit the files that the command runs, so their contents are part of what is approved. */
function commandScripts(folder: string, command: DevcontainerConfig['initializeCommand']): Script[] {
  if (!command) return [];
  const parts = typeof command === 'object' ? Object.values(command).flat().map(String) : [String(command)];
  return scriptsNamed(parts, folder).map((file) => ({
    name: path.relative(folder, file),
    content: readFileSync(file),
  }));
}
