import path from 'node:path';
import type { Link } from '../../link/link.ts';
import { forbidReuse } from '../../system/caller.ts';
import { withProgress } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import type { Progress } from '../../system/user.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approveProject } from '../devcontainer/approval.ts';
import type { Project } from '../devcontainer/project.ts';
import type { RuntimeWorkspace } from '../runtime.ts';
import { connectToDevpod, type Devpod, devpodFor, isDevpodRunning, devpodUp } from './commands.ts';
import { reachesCommands, standingApproval, withheldVariables } from './consent.ts';
import { projectOf } from './projects.ts';
import {
  type DevpodRecord,
  type PodProvider,
  readProvider,
  readPodRecord,
  readUpResult,
  type UpResult,
} from './records.ts';
import { findUnhiddenLogins, refuseUnhiddenLogins, wouldOfferLogins } from './registry-logins.ts';
import { type DevpodSettings, devpodSettings } from './settings.ts';
import { connectThroughEngine } from './shortcut.ts';
import { approveRestart, approveUp, type Start } from './start-approval.ts';
import { commandLine, type PodTool } from './tools.ts';

/** A connection that takes longer is starting the container, or has a slow network. */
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
  provider: PodProvider;
  /** Undefined until the workspace is created. */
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

export async function openDevpodWorkspace(choice: DevpodChoice, options: OpenOptions): Promise<RuntimeWorkspace> {
  const { workdir = '.', createFrom } = choice;
  const opening = await prepareOpening(choice, options);
  const { settings, record, project } = opening;
  const known = record && readUpResult(settings, record);
  const { link, result, approved } = (known && (await attach(opening, known))) ?? (await start(opening));
  // A value may be a secret, which must leave with the command that brought it.
  if (reachesCommands(project, approved)) forbidReuse();
  return {
    link,
    containerId: result.dockerContainer,
    directory: workspacePath(result.directory, workdir),
    environment: withheldVariables(project, approved),
    environmentProbe: result.environmentProbe,
    forwardPorts: [...result.forwardPorts, ...(project?.config.forwardPorts ?? [])],
    portAttributes: project && [project.config],
    hostFolder: createFrom || record?.source?.localFolder ? project?.folder : undefined,
  };
}

export async function prepareOpening(
  { tool, id, user, createFrom }: DevpodChoice,
  options: OpenOptions,
): Promise<Opening> {
  const settings = await devpodSettings(tool);
  const record = readPodRecord(settings, id);
  if (!record && !createFrom) {
    const fix = `Run \`${commandLine(tool, 'list')}\` for the ones that exist.`;
    throw new Failure('no-such-workspace', `The ${tool.title} workspace ${id} has been deleted.`, { fix });
  }
  // The project is read on each open: DevPod acts on its file as it is now, and the workspace can edit that.
  const project = record ? projectOf(settings, record) : createFrom;
  const provider = readProvider(settings, record ? record.provider?.name : settings.defaultProvider);
  const offersLogins = wouldOfferLogins(tool, provider, project);
  const devpod = { ...devpodFor(settings, id, provider), offersLogins };
  return { settings, devpod, provider, record, project, user, options };
}

/** Connects to a workspace that has come up before. Undefined if it needs `devpod up` first. */
async function attach(opening: Opening, result: UpResult): Promise<Connection | undefined> {
  const { devpod, project, options, user = result.user } = opening;
  const mayStart = options.mayStart && !isUnseenClone(opening) && !(devpod.offersLogins && findUnhiddenLogins());
  const standing = mayStart ? (project ? await standingApproval(project, result) : {}) : undefined;
  const shortcut = async (): Promise<Link | undefined> =>
    result.dockerContainer ? connectThroughEngine(devpod.tool, result.dockerContainer, user) : undefined;
  const direct = standing && (await shortcut());
  if (direct) return { link: direct, result, approved: standing };
  // `devpod ssh` would also make a new container in place of one that is gone.
  if (standing && (!project || (await approveRestart(startOf(opening, project, result), options)))) {
    try {
      const link = await connectVisibly({ ...devpod, approved: standing }, user);
      return { link, result, approved: standing };
    } catch (error) {
      // `devpod ssh` starts a container, but not a machine, and builds no image.
      if (await isDevpodRunning(devpod)) throw error;
      return undefined;
    }
  }
  if (!(await isDevpodRunning(devpod))) return undefined;
  const approved = project ? await approveProject(project, options, 'attach', { settings: [result.privileges] }) : {};
  // Only a start may take minutes to connect, and shows its progress.
  const link = (await shortcut()) ?? (await (options.mayStart ? connectVisibly : connectToDevpod)(devpod, user));
  return { link, result, approved };
}

async function start(opening: Opening): Promise<Connection> {
  const { settings, record, project, user, options } = opening;
  const { id, tool } = opening.devpod;
  if (!options.mayStart) {
    const fix = 'Run codex-devpod again to start it.';
    throw new Failure('not-running', `The ${tool.title} workspace ${id} is not running.`, { fix });
  }
  const devpod = await approveDevpodStart(opening, record && readUpResult(settings, record));
  return withProgress(`Starting the ${tool.title} workspace ${id}`, async (progress) => {
    await devpodUp(devpod, !record && project ? creationArguments(project) : [], progress);
    const result = readUpResult(settings, record ?? { id });
    if (!result) {
      const fix = `Check that \`${commandLine(tool, 'ssh', id)}\` works, and that ${tool.title} is up to date.`;
      throw new Failure('devpod-failed', `${tool.title} did not record the user and directory of ${id}.`, { fix });
    }
    return { link: await connectToDevpod(devpod, user ?? result.user, progress), result, approved: devpod.approved };
  });
}

/** Gets approval for `up`. The result carries the variables that the user allows. */
export async function approveDevpodStart(opening: Opening, known: UpResult | undefined): Promise<Devpod> {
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

/** The `initializeCommand` of a repository that DevPod clones would run on the host, before we could ask about it. */
function isUnseenClone({ devpod, record, project }: Opening): boolean {
  return record?.source?.gitRepository !== undefined && !devpod.hasRemoteAgent && !project;
}

/** `--ide` would overwrite the choice of an existing workspace. */
function creationArguments({ folder, configFile }: Project): string[] {
  return ['--ide', 'none', `--devcontainer-path=${path.relative(folder, configFile)}`, folder];
}

function connectVisibly(devpod: Devpod, user: string): Promise<Link> {
  let shown: Progress | undefined;
  const connecting = connectToDevpod(devpod, user, { update: (detail) => shown?.update(detail) });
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
