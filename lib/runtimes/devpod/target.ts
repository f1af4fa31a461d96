import path from 'node:path';
import { nameWords } from '../../engines/spec.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { findOnPath } from '../../system/processes.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import type { Project } from '../devcontainer/project.ts';
import type { RuntimeTarget } from '../runtime.ts';
import { installedPodTools } from './installed.ts';
import type { DevpodChoice } from './open.ts';
import { isWorkspaceOf, projectOf } from './projects.ts';
import { type DevpodRecord, listRecords, stampOf } from './records.ts';
import { type DevpodSettings, devpodSettings } from './settings.ts';
import { commandLine, DEVPOD, type PodTool, podToolNamed } from './tools.ts';

/** DevPod allows 48 characters, and the digest takes 9. */
const LONGEST_ID_PREFIX = 39;

/** `named` is the tool in an address such as `devpod:NAME`. A bare word that is no folder names none. */
export async function devpodTargetByName(
  name: string,
  request: WorkspaceRequest,
  named?: PodTool,
): Promise<RuntimeTarget> {
  if (named && !name)
    throw usageFailure(`${named.name}: needs a name after it.`, `Run \`${commandLine(named, 'list')}\` for the names.`);
  const tools = named ? [named] : toolsFor(request);
  const missing = `There is no ${named ? '' : 'folder or '}${tools.map(({ title }) => title).join(' or ')} workspace named "${name}"`;
  const known: string[] = [];
  for (const tool of tools) {
    if (!findOnPath(tool.name)) {
      const fix = `${named ? '' : 'Check the name. '}${adviceWithout(tool)}`;
      throw new Failure('no-such-workspace', `${missing}: ${tool.title} is not installed.`, { fix });
    }
    const settings = await devpodSettings(tool);
    const records = listRecords(settings);
    const record = records.find(({ id }) => [id, `${id}.${tool.name}`].includes(name.toLowerCase()));
    if (record) return target(tool, record.id, keyOf(settings, record), request);
    const names = records.map(({ id }) => id).join(', ');
    known.push(`${tool.title}'s context "${settings.context}" has ${names ? `these: ${names}` : 'no workspaces'}.`);
  }
  throw new Failure('no-such-workspace', `${missing}.`, { fix: known.join(' ') });
}

/** DevPod's existing workspace for this project. It is found by folder, since folders of one name share an id. */
export async function findDevpodTarget(
  project: Project,
  request: WorkspaceRequest,
): Promise<RuntimeTarget | undefined> {
  for (const tool of toolsFor(request).filter(({ name }) => findOnPath(name))) {
    const record = listRecords(await devpodSettings(tool)).find((candidate) => isWorkspaceOf(project, candidate));
    if (record) return target(tool, record.id, project.key, request);
  }
  return undefined;
}

/** A workspace that DevPod creates for this project when it is opened. */
export async function newDevpodTarget(project: Project, request: WorkspaceRequest): Promise<RuntimeTarget> {
  const [tool = DEVPOD] = toolsFor(request);
  if (!findOnPath(tool.name)) {
    throw new Failure('no-devpod', `${tool.title} is not installed.`, { fix: adviceWithout(tool) });
  }
  return target(tool, idFor(project), project.key, request, project);
}

/** The id of the workspace that we have DevPod create for a project. */
export function idFor({ folder, key }: Pick<Project, 'folder' | 'key'>): string {
  return [...nameWords(path.basename(folder), LONGEST_ID_PREFIX), hexDigest(key, 8)].join('-');
}

export function keyOf(settings: DevpodSettings, record: DevpodRecord): string {
  const project = projectOf(settings, record);
  return record.source?.localFolder && project ? project.key : `${settings.tool.name}:${settings.context}/${record.id}`;
}

/** The tool that `--runtime` names, else the installed tools, else DevPod. */
function toolsFor({ runtime }: WorkspaceRequest): PodTool[] {
  const named = podToolNamed(runtime);
  const tools = named ? [named] : installedPodTools();
  return tools.length > 0 ? tools : [DEVPOD];
}

function adviceWithout({ name, title, site }: PodTool): string {
  const [other] = installedPodTools();
  if (other) return `For ${other.title}, which is installed, use --runtime ${other.name} or ${other.name}:NAME.`;
  return `Install ${title} (${site}) and put \`${name}\` on PATH.`;
}

function target(
  tool: PodTool,
  id: string,
  key: string,
  request: WorkspaceRequest,
  createFrom?: Project,
): RuntimeTarget {
  // DevPod pastes the user's name into a root shell in the container.
  if (request.user !== undefined && !/^\w[\w.@-]*$/.test(request.user)) {
    throw usageFailure(`"${request.user}" is not a user name.`, 'Give --user a name from the container.');
  }
  const selection = createFrom
    ? { workspace: createFrom.folder, config: createFrom.configFile }
    : { workspace: `${tool.name}:${id}`, config: undefined };
  const choice: DevpodChoice = { tool, id, user: request.user, workdir: request.workdir, createFrom };
  return {
    key,
    name: id,
    request: { ...request, ...selection, runtime: tool.name },
    open: async (options) => (await import('./open.ts')).openDevpodWorkspace(choice, options),
    stamp: async () => stampOf(await devpodSettings(tool), id),
    planRebuild: async () => (await import('./rebuild.ts')).planDevpodRebuild(choice),
  };
}
