import { statSync } from 'node:fs';
import type { Container } from '../engines/engine.ts';
import { DEVCONTAINER_ENGINES, ENGINES, survey } from '../engines/engines.ts';
import { Failure, hasCode, usageFailure } from '../system/errors.ts';
import type { WorkspaceRequest, WorkspaceTarget } from '../workspace/workspace.ts';
import { containerTarget } from './container/target.ts';
import { findContainer } from './devcontainer/find-container.ts';
import { findProject, ownerOf, type Project, realFolder } from './devcontainer/project.ts';
import { devcontainerTarget } from './devcontainer/target.ts';
import { commandLine, installedPodTools, podToolNamed } from './devpod/tools.ts';
import { localTarget } from './local/target.ts';
import { refuseToReconnect, selectManaged } from './managed/select.ts';
import { notManaged } from './managed/settings.ts';

/** Decides which workspace a request means. It only looks: nothing is started until the target is opened. */
export async function selectWorkspace(request: WorkspaceRequest): Promise<WorkspaceTarget> {
  const target = await findTarget(request);
  // The other settings may be meant for other projects, but these two promise isolation.
  const unmet = (['network', 'seccomp'] as const).find(
    (name) => (request.container?.[name] ?? 'default') !== 'default',
  );
  if (unmet && !target.abilities.takesContainerSettings) throw notManaged(unmet, target.name);
  if (request.git === 'own' && !target.abilities.choosesMounts && !/^ssh:/i.test(request.workspace ?? '')) {
    const problem = `${target.name} is not a container that codex-devpod creates, so --git own cannot apply to it.`;
    throw usageFailure(problem, "Leave out --git, or name the project's folder with --runtime docker or podman.");
  }
  return target;
}

async function findTarget(request: WorkspaceRequest): Promise<WorkspaceTarget> {
  const { workspace, runtime } = request;
  if (workspace?.trim() === '') throw usageFailure('The workspace name is empty.');
  const [, scheme = '', name = ''] = /^(ssh(?=:\/\/)|devpod|devsy|docker):(.*)$/is.exec(workspace ?? '') ?? [];
  const tool = podToolNamed(scheme.toLowerCase());
  if (tool) {
    refuseContradictions(request, [tool.name]);
    if (!name)
      throw usageFailure(`${tool.name}: needs a name after it.`, `Run \`${commandLine(tool, 'list')}\` for the names.`);
    return (await import('./devpod/target.ts')).devpodTargetByName(name, request);
  }
  switch (scheme.toLowerCase()) {
    case 'ssh':
      refuseContradictions(request, []);
      return (await import('./ssh/target.ts')).sshTarget(request);
    case 'docker':
      refuseContradictions(request, ['docker', 'podman']);
      return containerTarget(ENGINES[runtime === 'podman' ? runtime : 'docker'](), name, request);
  }
  if (runtime === 'local') {
    const option = (['config', 'user'] as const).find((key) => request[key] !== undefined);
    if (option) throw usageFailure(`--${option} has no meaning with --runtime local.`, 'Leave one of them out.');
    return localTarget(request);
  }
  if (workspace !== undefined && isDevpodName(workspace, request)) {
    return (await import('./devpod/target.ts')).devpodTargetByName(workspace, request);
  }
  const start = workspace ?? (request.config && ownerOf(request.config)) ?? '.';
  const project = await findProject(start, request.config).catch((error: unknown) => {
    if (!hasCode(error, 'no-devcontainer') || request.config !== undefined || podToolNamed(runtime)) throw error;
  });
  if (!project) return selectManaged(realFolder(start), request);
  refuseToReconnect(realFolder(start), request);
  if (runtime === 'container') {
    const fix = "Leave out --runtime. Apple's runtime is for projects that have no devcontainer.";
    throw usageFailure(`The Dev Containers tools cannot run ${project.configFile} with Apple's runtime.`, fix);
  }
  if (runtime === 'auto') return detectTarget(project, request);
  if (runtime === 'devpod' || runtime === 'devsy') {
    const devpod = await import('./devpod/target.ts');
    return (await devpod.findDevpodTarget(project, request)) ?? devpod.newDevpodTarget(project, request);
  }
  const engine = ENGINES[runtime]();
  return devcontainerTarget(engine, project, request, await findContainer(engine, project));
}

function refuseContradictions({ workspace, runtime, config }: WorkspaceRequest, runtimes: string[]): void {
  if (runtime !== 'auto' && !runtimes.includes(runtime)) {
    throw usageFailure(`${workspace} cannot be opened with --runtime ${runtime}.`, 'Leave out --runtime.');
  }
  if (config !== undefined) {
    throw usageFailure(`--config applies to a project folder, not to ${workspace}.`, 'Leave out --config.');
  }
}

/** A bare word is a folder if there is one. Without DevPod it can only be a mistyped folder. */
function isDevpodName(word: string, { runtime, config }: WorkspaceRequest): boolean {
  if (config !== undefined || !/^\w[\w-]*$/.test(word)) return false;
  if (statSync(word, { throwIfNoEntry: false })?.isDirectory()) return false;
  return podToolNamed(runtime) !== undefined || (runtime === 'auto' && installedPodTools().length > 0);
}

/** What exists for the project, else the first engine that is ready. A running Docker container ends the search. */
async function detectTarget(project: Project, request: WorkspaceRequest): Promise<WorkspaceTarget> {
  const isRunning = (container: Container | undefined): boolean => container?.state === 'running';
  const engines = Object.values(DEVCONTAINER_ENGINES);
  const { ready, problems } = await survey(engines, (engine) => findContainer(engine, project), isRunning);
  const chosen = ready.find(({ found }) => found) ?? ready[0];
  if (chosen && isRunning(chosen.found)) return devcontainerTarget(chosen.engine, project, request, chosen.found);
  const devpod = installedPodTools().length > 0 ? await import('./devpod/target.ts') : undefined;
  const existing = await devpod?.findDevpodTarget(project, request);
  if (existing) return existing;
  if (chosen) return devcontainerTarget(chosen.engine, project, request, chosen.found);
  // An engine that is merely down is no reason to have DevPod create a machine somewhere.
  if (problems[0]) throw problems[0];
  if (devpod) return devpod.newDevpodTarget(project, request);
  throw new Failure('no-runtime', 'Found no Docker, Podman or DevPod to run the devcontainer with.', {
    fix: 'Install one of them, or name a remote host with ssh://HOST.',
  });
}
