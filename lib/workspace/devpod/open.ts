import { statSync } from 'node:fs';
import path from 'node:path';
import type { Link } from '../../link/link.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import { findOnPath } from '../../system/processes.ts';
import { withProgress } from '../../system/terminal.ts';
import { approveProject } from '../devcontainer/approval.ts';
import { findProject, type Project } from '../devcontainer/project.ts';
import type { OpenOptions, Workspace } from '../workspace.ts';
import { connect, type Devpod, isRunning, up } from './commands.ts';
import { projectOf } from './projects.ts';
import { hasRemoteAgent, readRecord, readUpResult, type UpResult } from './records.ts';
import { devpodSettings } from './settings.ts';

/** A connection that takes longer is starting the container, or stuck. */
const SHOW_PROGRESS_AFTER_MS = 1500;

export interface DevpodChoice {
  id: string;
  user: string | undefined;
  /** Set if the workspace may have to be created. */
  createFrom: Project | undefined;
}

export async function openDevpodWorkspace(choice: DevpodChoice, options: OpenOptions): Promise<Workspace> {
  const { id, createFrom } = choice;
  const settings = await devpodSettings();
  const record = readRecord(settings, id);
  if (!record && !createFrom) {
    const fix = 'Run `devpod list` for the ones that exist.';
    throw new Failure('no-such-workspace', `The DevPod workspace ${id} has been deleted.`, { fix });
  }
  // Read again on each open: it is what DevPod will act on, and the workspace can edit it.
  const project = record
    ? await projectOf(settings, record)
    : await findProject(createFrom!.folder, createFrom!.configFile);
  const devpod: Devpod = {
    id,
    executable: findOnPath('devpod') ?? 'devpod',
    configFile: settings.configFile,
    hasRemoteAgent: hasRemoteAgent(settings, record ? record.provider?.name : settings.defaultProvider),
    approved: {},
  };
  const hostFolder = record ? record.source?.localFolder : createFrom?.folder;
  const workspace = ({ directory, environmentProbe }: UpResult, link: Link): Workspace => ({
    runtime: 'devpod',
    link,
    directory,
    environment: {},
    environmentProbe,
    hostFolder,
  });

  const known = record && readUpResult(settings, record);
  const attached = known && (await attach(devpod, choice.user ?? known.user));
  if (known && attached) return workspace(known, attached);

  if (!options.mayStart) {
    const fix = 'Run codex-devpod again to start it.';
    throw new Failure('not-running', `The DevPod workspace ${id} is not running.`, { fix });
  }
  const starting = { ...devpod, approved: project ? await approveProject(project, options, 'start') : {} };
  return withProgress(`Starting the DevPod workspace ${id}`, async (progress) => {
    await up(starting, record || !project ? [] : creationArguments(project), progress);
    const result = readUpResult(settings, record ?? { id });
    if (!result) {
      const fix = `Check that \`devpod ssh ${id}\` works, and that DevPod is up to date.`;
      throw new Failure('devpod-failed', `DevPod did not record the user and directory of ${id}.`, { fix });
    }
    return workspace(result, await connect(starting, choice.user ?? result.user, progress));
  });
}

/** Undefined if it takes `devpod up`. */
async function attach(devpod: Devpod, user: string): Promise<Link | undefined> {
  return (await isRunning(devpod)) ? connect(devpod, user) : undefined;
}

function creationArguments({ folder, configFile }: Project): string[] {
  return ['--ide', 'none', `--devcontainer-path=${path.relative(folder, configFile)}`, folder];
}
