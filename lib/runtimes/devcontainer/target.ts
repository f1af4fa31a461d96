import { existsSync } from 'node:fs';
import path from 'node:path';
import { COMPOSE_PROJECT, type Container, type Engine } from '../../engines/engine.ts';
import { closingOnFailure, withCloseStep } from '../../link/link.ts';
import { Failure } from '../../system/errors.ts';
import { fieldsOf, listOf } from '../../system/fields.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeTarget, RuntimeWorkspace } from '../runtime.ts';
import { attach, attachWith, resolveExecSettings } from './attach.ts';
import { hasLifecycle } from './config.ts';
import { findContainer } from './find-container.ts';
import { gatedConfigs, isGated, rememberGate, sealFile } from './gate-choice.ts';
import { mentionSharedGit, reasonToReplace } from './git-mode.ts';
import { changesSince, originOf } from './origin.ts';
import { loadProject, type Project, projectName } from './project.ts';
import type { Started } from './start.ts';

/** A project's devcontainer on Docker or Podman. `found` spares the first `open` a second search. */
export function devcontainerTarget(
  engine: Engine,
  project: Project,
  request: WorkspaceRequest,
  found: Container | undefined,
): RuntimeTarget {
  const { key, folder, configFile } = project;
  const name = projectName(project);
  // This file exists from before a container is started until it is ready.
  const unfinishedMark = path.join(workspaceStateFolder(key), `${engine.name}-starting`);
  // A rebuild's start, whose life cycle commands the next `open` goes on following.
  let rebuilt: Started | undefined;
  let composeProject: string | undefined;
  /** The container that the latest `open` found or started. */
  let current: Container | undefined;
  const isSealed = (): boolean => current !== undefined && existsSync(sealFile(current.id));
  // Another project's gate can have sealed a container, through the Compose services that they share.
  const hasGate = (): boolean => isGated(project, request) || (isSealed() && !request.container?.network);

  async function start(options: OpenOptions, isRebuild = false): Promise<Started> {
    // The Dev Containers CLI reads the file as it is now, so that is what must be approved.
    project = loadProject(folder, configFile);
    const { startContainer } = await import('./start.ts');
    return startContainer({ engine, project, request, options, isRebuild }, unfinishedMark);
  }

  /** Undefined if the container is ready as it is. */
  async function startIfNeeded(container: Container | undefined, options: OpenOptions): Promise<Started | undefined> {
    if (!container || existsSync(unfinishedMark)) return start(options);
    if (reasonToReplace(container, folder, request.git)) {
      const started = await start(options);
      if (started.container.id !== container.id) return started;
    }
    const origin = await originOf(engine, project, container);
    if (changesSince(origin, project).changed.length > 0) {
      const { offerRebuild } = await import('./stale.ts');
      if (await offerRebuild(engine, project, container, origin)) return start(options, true);
    }
    if (container.state !== 'running') return start(options);
    mentionSharedGit(container, name, request.git);
    if (origin.services.length === 0) return undefined;
    const { startStoppedServices } = await import('./stopped-services.ts');
    await startStoppedServices({ engine, project, container, services: origin.services }, options);
    return undefined;
  }

  async function openStarted({ container, lifecycle }: Started, options: OpenOptions): Promise<RuntimeWorkspace> {
    current = container;
    composeProject = container.labels[COMPOSE_PROJECT];
    const attachment = { engine, container, request, owner: project };
    const settings = lifecycle?.settings ?? (await resolveExecSettings(attachment, options));
    let stopFollowing = lifecycle?.stopFollowing;
    try {
      const workspace = await attachWith(attachment, settings);
      if (!stopFollowing && hasLifecycle(container, project.config))
        stopFollowing = await (await import('./lifecycle.ts')).runLifecycle(engine, project, container, settings);
      return stopFollowing ? { ...workspace, link: withCloseStep(workspace.link, stopFollowing) } : workspace;
    } catch (error) {
      await stopFollowing?.();
      throw error;
    }
  }

  async function openContainer(options: OpenOptions): Promise<RuntimeWorkspace> {
    const container = found?.state === 'running' ? found : await findContainer(engine, project);
    found = undefined;
    current = container;
    if (container && options.mayStart && !hasGate() && isSealed())
      await (await import('./gate.ts')).openNetwork({ engine, project, container });
    const started = rebuilt ?? (options.mayStart ? await startIfNeeded(container, options) : undefined);
    rebuilt = undefined;
    if (started) {
      const workspace = await openStarted(started, options);
      await (await import('./unwritable.ts')).warnIfUnwritable(workspace, started.container, folder);
      return workspace;
    }
    if (container && options.mayStart) return openStarted({ container }, options);
    if (container?.state === 'running' && !existsSync(unfinishedMark))
      return attach({ engine, container, request, owner: project }, options);
    throw new Failure('not-running', `The devcontainer of ${name} is not running.`, {
      fix: 'Run codex-devpod again to start it.',
    });
  }

  /** Applies or offers the gate. This runs after the container's first set-up, and before the agent's first command. */
  async function withGate(
    workspace: RuntimeWorkspace,
    container: Container,
    options: OpenOptions,
  ): Promise<RuntimeWorkspace> {
    const devcontainer = { engine, project, container };
    if (hasGate()) {
      const gate = await (await import('./gate.ts')).closeNetwork(devcontainer);
      if (isGated(project, request)) rememberGate(project);
      return { ...workspace, gate };
    }
    if (gatedConfigs(project) && options.mayStart) (await import('./gate.ts')).settleOpenNetwork(project, request);
    const offerGate = async (): Promise<(() => void) | undefined> =>
      request.container?.network || (await (await import('./gate.ts')).obstacleIn(devcontainer))
        ? undefined
        : () => rememberGate(project);
    return { ...workspace, offerGate };
  }

  return {
    key,
    name,
    mountedFolders: [folder],
    projectFolder: folder,
    // The gate is remembered apart, so that `resume` does not bring back a network that was for one run.
    request: { ...request, container: undefined, workspace: folder, config: configFile, runtime: engine.name },
    async open(options) {
      const workspace = await openContainer(options);
      return closingOnFailure(workspace.link, () => withGate(workspace, current as Container, options));
    },
    isGated: hasGate,
    suggestedHosts: () =>
      listOf(fieldsOf(fieldsOf(project.config.customizations)['codex-devpod']).allowHosts).map(String),
    async endRun() {
      if (!current || hasGate() || !gatedConfigs(project)) return;
      await (await import('./gate.ts')).closeNetwork({ engine, project, container: current });
    },
    // The stamp has the running services, since a new `open` would start one that has stopped.
    async stamp() {
      const stack = composeProject === undefined ? [] : await engine.list(`${COMPOSE_PROJECT}=${composeProject}`);
      return [
        hasGate(),
        isSealed(),
        ...stack.flatMap(({ id, state }) => (state === 'running' ? id : [])).sort(),
      ].join();
    },
    async planRebuild() {
      const container = await findContainer(engine, project);
      found = undefined;
      if (container) await (await import('./replace.ts')).refuseIfInUse(engine, [container], name);
      return {
        losses: container ? await (await import('./losses.ts')).lossesOf(engine, container) : [],
        run: async (options) => void (rebuilt = await start(options, true)),
      };
    },
  };
}
