import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { extract } from 'tar';
import { git } from '../../git/run.ts';
import { closingOnFailure, type Link, runScript } from '../../link/link.ts';
import { withProgress } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { hostPath, isWithin, realPath, workspacePath } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import type { Place } from '../../workspace/copy.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approveProject } from '../devcontainer/approval.ts';
import { type DevcontainerConfig, dockerfileOf, hasCommands, STAGES } from '../devcontainer/config.ts';
import { projectSources } from '../devcontainer/layout.ts';
import { runLifecycleAt } from '../devcontainer/lifecycle.ts';
import { parseMount } from '../devcontainer/mount-syntax.ts';
import { loadProject, type Project } from '../devcontainer/project.ts';
import { connectToDevpod, type Devpod, devpodFor, devpodUp, endDevpod, isDevpodRunning } from '../devpod/commands.ts';
import { readPodRecord, readProvider, readUpResult, type UpResult } from '../devpod/records.ts';
import { refuseUnhiddenLogins, wouldOfferLogins } from '../devpod/registry-logins.ts';
import { type DevpodSettings, devpodSettings } from '../devpod/settings.ts';
import { uncheckedPowers } from '../devpod/start-approval.ts';
import { DEVPOD, podToolNamed } from '../devpod/tools.ts';
import type { RuntimeWorkspace } from '../runtime.ts';
import { isKeptByTasks, splitRunOptions } from './engine/run-options.ts';
import {
  completeCopy,
  type CopyJob,
  fillCopy,
  type Machine,
  machineName,
  notRunning,
  projectIn,
  readyCopy,
  topFor,
} from './machine.ts';
import { TASK_CONTAINER } from './traits.ts';

type DevpodPlace = Place & { kind: 'devpod' };

const ARCHIVE_LIMIT_MS = 30 * 60_000;
/** DevPod always mounts something for the sources, so it gets an empty file system that nothing uses. */
const IN_PLACE_OF_SOURCES = '/codex-devpod-empty';

/** Has the user allow what the project asks of DevPod. Gives the host variables that it may have. */
export function approveOnDevpod(project: Project, options: OpenOptions): Promise<Record<string, string>> {
  if (project.config.dockerComposeFile !== undefined) {
    throw usageFailure(
      "A task cannot use Compose through DevPod, which would mount a folder of the host in the task's containers.",
      'Name the engine itself, as with --on ssh://HOST.',
    );
  }
  const powers = uncheckedPowers({ project, otherImage: undefined });
  const keeps: typeof isKeptByTasks = (power) => isKeptByTasks(power) && !power.kind.startsWith('host-');
  return approveProject(project, options, 'start', { powers, keeps });
}

/** A DevPod workspace of the task's own. DevPod gets a configuration that mounts nothing, and no repository. */
export async function devpodMachine(job: CopyJob, place: DevpodPlace): Promise<Machine> {
  const settings = await devpodSettings(podToolNamed(place.tool) ?? DEVPOD);
  const provider = readProvider(settings, place.provider);
  const devpod = devpodFor(settings, machineName(job), provider);
  const exists = (): boolean => readPodRecord(settings, devpod.id) !== undefined;

  async function start(options: OpenOptions): Promise<{ project: Project; approved: Record<string, string> }> {
    const project = loadProject(job.folder, job.request.config ?? '');
    const approved = await approveOnDevpod(project, options);
    const offersLogins = wouldOfferLogins(settings.tool, provider, project);
    if (offersLogins) refuseUnhiddenLogins(devpod.id);
    if (exists() && !readyCopy(job)) await endDevpod(devpod, 'delete');
    const creation = exists()
      ? []
      : ['--provider', place.provider, '--ide', 'none', ...(await writeSource(job, project))];
    await withProgress(`Starting the ${settings.tool.title} workspace`, (progress) =>
      devpodUp({ ...devpod, approved, offersLogins }, creation, progress),
    );
    return { project, approved };
  }

  return {
    abilities: TASK_CONTAINER,
    async open(options) {
      if (!options.mayStart && !(readyCopy(job) && exists() && (await isDevpodRunning(devpod)))) throw notRunning(job);
      return connect(job, { settings, devpod }, options.mayStart ? await start(options) : undefined);
    },
    stop: async () => (exists() && (await isDevpodRunning(devpod)) ? endDevpod(devpod, 'stop') : undefined),
    remove: async () => (exists() ? endDevpod(devpod, 'delete') : undefined),
  };
}

async function connect(
  job: CopyJob,
  { settings, devpod }: { settings: DevpodSettings; devpod: Devpod },
  started: { project: Project; approved: Record<string, string> } | undefined,
): Promise<RuntimeWorkspace> {
  const result = readUpResult(settings, readPodRecord(settings, devpod.id) ?? devpod);
  if (!result) {
    const fix = `Check that ${settings.tool.title} is up to date.`;
    throw new Failure('devpod-failed', `${settings.tool.title} did not record the user of ${devpod.id}.`, { fix });
  }
  refuseAddedMounts(result);
  const { user, environmentProbe } = result;
  const top: string = result.directory;
  const directory = workspacePath(projectIn(job, top));
  const link = await connectToDevpod(devpod, job.request.user ?? user);
  const workspace = { link, copy: { top }, environment: {}, environmentProbe };
  await closingOnFailure(link, async () => {
    // Some providers keep nothing of a container that has stopped.
    const isReady = !started || (readyCopy(job) && (await hasFiles(link, top)));
    if (!isReady) await asRoot(devpod, user, top).then(() => fillCopy(job, { link, top }));
    if (started && hasCommands([started.project.config])) {
      const { project, approved: localEnv } = started;
      const times = { Created: job.source.id, StartedAt: new Date().toISOString() };
      const site = { ...job, runner: settings.tool.name, containerId: devpod.id, times, workTree: top };
      const sources = { ...projectSources(project, localEnv), localEnv, containerFolder: directory };
      const exec = { ...workspace, directory, remoteUser: user, sources };
      const lent = { ...link, close: () => Promise.resolve() };
      const stopFollowing = await runLifecycleAt({ ...site, link: lent, written: [project.config] }, exec);
      await stopFollowing?.();
    }
    if (!isReady) await completeCopy(job, { link, top }, { machineId: devpod.id, top, directory });
  });
  return { ...workspace, directory: workspacePath(directory, job.request.workdir ?? '.') };
}

/** DevPod mounts what the image and the Features ask for, whatever the configuration that we give it. */
function refuseAddedMounts({ mounts }: UpResult): void {
  const sources = mounts.map((mount) => (typeof mount === 'string' ? parseMount(mount, '/').source : mount.source));
  const source = sources.find((one) => one?.startsWith('/'));
  if (source === undefined) return;
  throw new Failure('wrong-files', `The image or a Feature mounts ${shown(source)}, and a task may mount nothing.`, {
    fix: 'Name the engine itself, as with --on ssh://HOST, where a task goes without that mount.',
  });
}

async function hasFiles(link: Link, top: string): Promise<boolean> {
  return (await runScript(link, { text: '[ -n "$(ls -A "$top")" ]', variables: { top } })).status === 0;
}

async function asRoot(devpod: Devpod, user: string, top: string): Promise<void> {
  const link = await connectToDevpod(devpod, 'root');
  const text = 'mkdir -p "$top" && chown "$user:" "$top"';
  await runScript(link, { text, variables: { top, user } }).finally(() => link.close());
}

/** Writes the folder that DevPod takes for the project. Gives the arguments that name it. */
async function writeSource(job: CopyJob, project: Project): Promise<string[]> {
  const { checkout, start } = job.source;
  const root = path.join(workspaceStateFolder(job.key), 'source', path.basename(checkout.top));
  const isInProject = isWithin(checkout.top, project.configFile);
  const file = isInProject ? path.relative(checkout.top, project.configFile) : '.devcontainer/devcontainer.json';
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true, mode: 0o700 });
  const hasLocalFeature = Object.keys(project.config.features ?? {}).some((name) => name.startsWith('.'));
  const dockerfile = dockerfileOf(project.config);
  if (dockerfile ?? hasLocalFeature) {
    const archive = `${root}.tar`;
    await git(checkout.top, ['archive', `--output=${archive}`, start.work], { timeoutMs: ARCHIVE_LIMIT_MS });
    await extract({ file: archive, cwd: root });
    rmSync(archive);
  }
  // The files that the user has approved take the place of the commit's.
  if (dockerfile && isWithin(root, hostPath(root, file, '..', dockerfile)))
    replaceIn(
      root,
      hostPath(root, file, '..', dockerfile),
      readFileSync(hostPath(project.configFile, '..', dockerfile), 'utf8'),
    );
  replaceIn(root, path.join(root, file), JSON.stringify(withoutHost(job, project)));
  return [`--devcontainer-path=${file}`, root];
}

/** The commit may have a symbolic link on the way to the file, which could lead anywhere on the host. */
function replaceIn(root: string, file: string, text: string): void {
  if (!isWithin(realPath(root), realPath(path.dirname(file)))) {
    const problem = `In the task's commit, ${shown(path.relative(root, file))} lies behind a link out of the repository.`;
    throw new Failure('wrong-files', problem, { fix: 'Start from a commit that has a real folder there.' });
  }
  rmSync(file, { force: true });
  writeAtomically(file, text);
}

/** We run the life cycle commands ourselves, once the copy is there. */
function withoutHost(job: CopyJob, project: Project): DevcontainerConfig {
  const { folder } = job;
  const { mounts, appPort, forwardPorts, initializeCommand, runArgs = [], ...config } = project.config;
  const top = topFor(job, projectSources(project, {}).containerFolder ?? '/');
  const kept = Object.entries(config).filter(([name]) => !(STAGES as readonly string[]).includes(name));
  const written = JSON.stringify({ ...Object.fromEntries(kept), runArgs: splitRunOptions(runArgs, folder).others });
  // DevPod would take the target of `workspaceMount` for this variable.
  const directory = projectIn(job, top);
  const text = written.replaceAll(/\$\{containerWorkspaceFolder(Basename)?\}/g, (_, isName?: string) =>
    JSON.stringify(isName ? path.posix.basename(directory) : directory).slice(1, -1),
  );
  return {
    ...(JSON.parse(text) as DevcontainerConfig),
    workspaceMount: `type=tmpfs,target=${IN_PLACE_OF_SOURCES}`,
    workspaceFolder: top,
  };
}
