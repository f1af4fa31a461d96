import { DEVCONTAINER_ENGINES, survey } from '../engines/engines.ts';
import type { Container } from '../engines/engine.ts';
import { Failure, hasCode, usageFailure } from '../system/errors.ts';
import type { WorkspaceRequest, WorkspaceTarget } from '../workspace/workspace.ts';
import { findContainer } from './devcontainer/find-container.ts';
import { findProject, ownerOf, type Project, realFolder } from './devcontainer/project.ts';
import { devcontainerRuntime } from './devcontainer/runtime.ts';
import { devcontainerTarget } from './devcontainer/target.ts';
import { installedPodTools } from './devpod/installed.ts';
import { devpodRuntime } from './devpod/runtime.ts';
import { managedRuntime } from './managed/runtime.ts';
import { refuseToReconnect } from './managed/select.ts';
import { notManaged } from './managed/settings.ts';
import { parseAddress, runtimesNamed } from './registry.ts';
import type { Runtime, RuntimeTarget } from './runtime.ts';

/** What `auto` may choose when there is no address. The host is never among them. */
const AUTOMATIC = [devpodRuntime, devcontainerRuntime, managedRuntime];

type Selection = [Runtime, RuntimeTarget];

/** Decides which workspace a request means. It only looks: nothing is started until the target is opened. */
export async function selectWorkspace(request: WorkspaceRequest): Promise<WorkspaceTarget & { runtime: Runtime }> {
  const [runtime, target] = await findTarget(request);
  const { abilities } = runtime;
  // The other container settings may be meant for other projects, but these two promise isolation.
  const unmet = (['network', 'seccomp'] as const).find(
    (name) => !['default', 'gate'].includes(request.container?.[name] ?? 'default'),
  );
  if (request.container?.network === 'gate' && !target.isGated) {
    const problem = `${target.name} is not a container that codex-devpod creates, so the network gate cannot hold it.`;
    throw usageFailure(
      problem,
      "Name the project's folder with --runtime docker, or leave out --network gate, --allow-host and --credential.",
    );
  }
  if (unmet && !abilities.takesContainerSettings) throw notManaged(unmet, target.name);
  const seesHostFiles = abilities.isHost || abilities.mountsHostFolders;
  if (request.git === 'own' && seesHostFiles && !abilities.choosesMounts) {
    const problem = `${target.name} is not a container that codex-devpod creates, so --git own cannot apply to it.`;
    throw usageFailure(problem, "Leave out --git, or name the project's folder with --runtime docker or podman.");
  }
  return { ...target, runtime, abilities, open: async (options) => ({ ...(await target.open(options)), abilities }) };
}

/** The folder at which the search for a project starts. */
export function startFolderOf({ workspace, config }: Pick<WorkspaceRequest, 'workspace' | 'config'>): string {
  return workspace ?? (config && ownerOf(config)) ?? '.';
}

/** The order of choosing: a task's copy, an address, a workspace that needs no project, a devcontainer, a plain folder. */
async function findTarget(request: WorkspaceRequest): Promise<Selection> {
  if (request.copy) return (await import('./places/target.ts')).selectCopy(request, request.copy);
  if (request.workspace?.trim() === '') throw usageFailure('The workspace name is empty.');
  const address = parseAddress(request.workspace ?? '');
  if (address) {
    refuseContradictions(request, address.allows);
    return [address.runtime, await address.select(address.rest, request)];
  }
  const isAuto = request.runtime === 'auto';
  const runtimes = isAuto ? AUTOMATIC : runtimesNamed(request.runtime);
  for (const runtime of runtimes) {
    const target = await runtime.selectDirectly?.(request);
    if (target) return [runtime, target];
  }
  const start = startFolderOf(request);
  const forFolder = runtimes.find(({ selectFolder }) => selectFolder);
  const project = await findProject(start, request.config).catch((error: unknown) => {
    if (!hasCode(error, 'no-devcontainer') || request.config !== undefined || !forFolder) throw error;
  });
  if (project) refuseToReconnect(realFolder(start), request);
  if (project && isAuto) return detectTarget(project, request);
  const runtime = project ? runtimes.find(({ selectProject }) => selectProject) : forFolder;
  const target = project
    ? runtime?.selectProject?.(project, request)
    : runtime?.selectFolder?.(realFolder(start), request);
  if (runtime && target) return [runtime, await target];
  throw usageFailure(`${start} cannot be opened with --runtime ${request.runtime}.`, 'Leave out --runtime.');
}

function refuseContradictions({ workspace, runtime, config }: WorkspaceRequest, allowed: string[] = []): void {
  if (runtime !== 'auto' && !allowed.includes(runtime)) {
    throw usageFailure(`${workspace} cannot be opened with --runtime ${runtime}.`, 'Leave out --runtime.');
  }
  if (config !== undefined) {
    throw usageFailure(`--config applies to a project folder, not to ${workspace}.`, 'Leave out --config.');
  }
}

/** `auto` takes a running devcontainer, then DevPod's workspace, then a ready engine, then a new DevPod workspace. */
async function detectTarget(project: Project, request: WorkspaceRequest): Promise<Selection> {
  const isRunning = (container: Container | undefined): boolean => container?.state === 'running';
  const engines = Object.values(DEVCONTAINER_ENGINES);
  const { ready, problems } = await survey(engines, (engine) => findContainer(engine, project), isRunning);
  const chosen = ready.find(({ found }) => found) ?? ready[0];
  const mayUseDevpod = !isRunning(chosen?.found) && installedPodTools().length > 0;
  const devpod = mayUseDevpod ? await import('./devpod/target.ts') : undefined;
  const existing = await devpod?.findDevpodTarget(project, request);
  if (existing) return [devpodRuntime, existing];
  if (chosen) return [devcontainerRuntime, devcontainerTarget(chosen.engine, project, request, chosen.found)];
  // An engine that is merely down is no reason to have DevPod create a machine somewhere.
  if (problems[0]) throw problems[0];
  if (devpod) return [devpodRuntime, await devpod.newDevpodTarget(project, request)];
  throw new Failure('no-runtime', 'Found no Docker, Podman or DevPod to run the devcontainer with.', {
    fix: 'Install one of them, or name a remote host with ssh://HOST.',
  });
}
