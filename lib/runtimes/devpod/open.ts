import path from 'node:path';
import type { Link } from '../../link/link.ts';
import { withProgress } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { findOnPath } from '../../system/processes.ts';
import type { Progress } from '../../system/user.ts';
import { CONTAINER } from '../../workspace/abilities.ts';
import type { OpenOptions, Workspace } from '../../workspace/workspace.ts';
import { approveProject } from '../devcontainer/approval.ts';
import type { Project } from '../devcontainer/project.ts';
import { connect, type Devpod, isRunning, up } from './commands.ts';
import { standingApproval, withheldVariables } from './consent.ts';
import { projectOf } from './projects.ts';
import { type DevpodRecord, type Provider, readProvider, readRecord, readUpResult, type UpResult } from './records.ts';
import { findUnhiddenLogins, needsBuild, refuseUnhiddenLogins } from './registry-logins.ts';
import { type DevpodSettings, devpodSettings } from './settings.ts';
import { connectThroughEngine } from './shortcut.ts';
import { approveRestart, approveUp, type Start } from './start-approval.ts';
import { commandLine, type PodTool } from './tools.ts';

/** A connection that takes longer is starting the container, or is on a slow way. */
const SHOW_PROGRESS_AFTER_MS = 1500;

export interface DevpodChoice {
  tool: PodTool;
  id: string;
  user: string | undefined;
  workdir: string | undefined;
  /** Set if the workspace may have to be created. */
  createFrom: Project | undefined;
}

interface Opening {
  settings: DevpodSettings;
  devpod: Devpod;
  provider: Provider;
  /** Undefined until it is created. */
  record: DevpodRecord | undefined;
  project: Project | undefined;
  user: string | undefined;
  options: OpenOptions;
}

interface Connection {
  link: Link;
  result: UpResult;
  approved: Record<string, string>;
}

export async function openDevpodWorkspace(choice: DevpodChoice, options: OpenOptions): Promise<Workspace> {
  const { workdir = '.', createFrom } = choice;
  const opening = await prepare(choice, options);
  const { settings, record, project } = opening;
  const known = record && readUpResult(settings, record);
  const { link, result, approved } = (known && (await attach(opening, known))) ?? (await start(opening));
  return {
    abilities: CONTAINER,
    link,
    directory: workspacePath(result.directory, workdir),
    environment: withheldVariables(project, approved),
    environmentProbe: result.environmentProbe,
    forwardPorts: [...result.forwardPorts, ...(project?.config.forwardPorts ?? [])],
    hostFolder: createFrom || record?.source?.localFolder ? project?.folder : undefined,
  };
}

export async function prepare({ tool, id, user, createFrom }: DevpodChoice, options: OpenOptions): Promise<Opening> {
  const settings = await devpodSettings(tool);
  const record = readRecord(settings, id);
  if (!record && !createFrom) {
    const fix = `Run \`${commandLine(tool, 'list')}\` for the ones that exist.`;
    throw new Failure('no-such-workspace', `The ${tool.title} workspace ${id} has been deleted.`, { fix });
  }
  // Read again on each open: DevPod acts on it as it is now, and the workspace can edit it.
  const project = record ? projectOf(settings, record) : createFrom;
  const provider = readProvider(settings, record ? record.provider?.name : settings.defaultProvider);
  const devpod: Devpod = {
    tool,
    id,
    executable: findOnPath(tool.name) ?? tool.name,
    configFile: settings.configFile,
    hasRemoteAgent: provider.hasRemoteAgent,
    offersLogins: provider.buildsInside && !tool.canWithholdLogins && needsBuild(project),
    approved: {},
  };
  return { settings, devpod, provider, record, project, user, options };
}

/** Undefined if it takes `devpod up`. */
async function attach(opening: Opening, result: UpResult): Promise<Connection | undefined> {
  const { devpod, project, options, user = result.user } = opening;
  const mayStart = options.mayStart && !isUnseenClone(opening) && !(devpod.offersLogins && findUnhiddenLogins());
  const standing = mayStart ? (project ? await standingApproval(project, result) : {}) : undefined;
  const container = devpod.hasRemoteAgent ? undefined : result.dockerContainer;
  const shortcut = async (): Promise<Link | undefined> =>
    container ? connectThroughEngine(devpod.tool, container, user) : undefined;
  const direct = standing && (await shortcut());
  if (direct) return { link: direct, result, approved: standing };
  // `devpod ssh` would also make a new container in place of one that is gone.
  if (standing && (!project || (await approveRestart(startOf(opening, project, result), options)))) {
    try {
      const link = await connectVisibly({ ...devpod, approved: standing }, user);
      return { link, result, approved: standing };
    } catch (error) {
      // `devpod ssh` starts a container, but not a machine, and builds no image.
      if (await isRunning(devpod)) throw error;
      return undefined;
    }
  }
  if (!(await isRunning(devpod))) return undefined;
  const approved = project ? await approveProject(project, options, 'attach', { settings: [result.privileges] }) : {};
  const link = (await shortcut()) ?? (await (options.mayStart ? connectVisibly : connect)(devpod, user));
  return { link, result, approved };
}

async function start(opening: Opening): Promise<Connection> {
  const { settings, record, project, user, options } = opening;
  const { id, tool } = opening.devpod;
  if (!options.mayStart) {
    const fix = 'Run codex-devpod again to start it.';
    throw new Failure('not-running', `The ${tool.title} workspace ${id} is not running.`, { fix });
  }
  const devpod = await approveStart(opening, record && readUpResult(settings, record));
  return withProgress(`Starting the ${tool.title} workspace ${id}`, async (progress) => {
    await up(devpod, !record && project ? creationArguments(project) : [], progress);
    const result = readUpResult(settings, record ?? { id });
    if (!result) {
      const fix = `Check that \`${commandLine(tool, 'ssh', id)}\` works, and that ${tool.title} is up to date.`;
      throw new Failure('devpod-failed', `${tool.title} did not record the user and directory of ${id}.`, { fix });
    }
    return { link: await connect(devpod, user ?? result.user, progress), result, approved: devpod.approved };
  });
}

/** Gives the way to run `up`, with the variables that the user allows. */
export async function approveStart(opening: Opening, known: UpResult | undefined): Promise<Devpod> {
  const { devpod, project, options } = opening;
  if (isUnseenClone(opening)) {
    const problem = `${devpod.tool.title} would clone the sources of ${devpod.id} and act on a devcontainer.json that you have not seen.`;
    throw new Failure('not-approved', problem, { fix: 'Clone the repository yourself, and name that folder.' });
  }
  if (devpod.offersLogins) refuseUnhiddenLogins(devpod.id);
  return { ...devpod, approved: project ? await approveUp(startOf(opening, project, known), options) : {} };
}

function startOf({ provider, record }: Opening, project: Project, known: UpResult | undefined): Start {
  return { project, provider, known, otherImage: record?.devContainerImage };
}

/** Its `initializeCommand` would run on the host, and we have no copy to ask about. */
function isUnseenClone({ devpod, record, project }: Opening): boolean {
  return record?.source?.gitRepository !== undefined && !devpod.hasRemoteAgent && !project;
}

/** `--ide` would overwrite the choice of an existing workspace. */
function creationArguments({ folder, configFile }: Project): string[] {
  return ['--ide', 'none', `--devcontainer-path=${path.relative(folder, configFile)}`, folder];
}

function connectVisibly(devpod: Devpod, user: string): Promise<Link> {
  let shown: Progress | undefined;
  const connecting = connect(devpod, user, { update: (detail) => shown?.update(detail) });
  let showing: Promise<unknown> | undefined;
  const timer = setTimeout(() => {
    showing = withProgress(`Waiting for the ${devpod.tool.title} workspace ${devpod.id}`, (progress) => {
      shown = progress;
      return Promise.allSettled([connecting]);
    });
  }, SHOW_PROGRESS_AFTER_MS);
  return connecting.finally(() => {
    clearTimeout(timer);
    return showing;
  });
}
