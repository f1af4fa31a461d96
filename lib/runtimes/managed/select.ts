import type { Container, Engine } from '../../engines/engine.ts';
import { ENGINES, firstReady, possibleEngines, survey } from '../../engines/engines.ts';
import { LABELS } from '../../engines/labels.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeTarget } from '../runtime.ts';
import { findManaged } from './container.ts';
import { rememberedSettings, settleIsolation } from './isolation.ts';
import { findManagedProject } from './project.ts';
import { mergeSettings } from './settings.ts';
import { managedTarget } from './target.ts';

/** Chooses the engine that has the project's container, else the first that is ready. */
export async function selectManaged(start: string, request: WorkspaceRequest): Promise<RuntimeTarget> {
  const project = findManagedProject(start);
  const isRunning = (container: Container | undefined): boolean => container?.state === 'running';
  const { ready, problems } = await survey(enginesFor(request.runtime), (at) => findManaged(at, project), isRunning);
  const { gpus, seccomp } = mergeSettings(undefined, request.container);
  const isBeyondApple = Boolean(gpus ?? seccomp) || /[:=]/.test(project.folder);
  const able = ready.find(({ engine }) => engine.name !== 'container' || !isBeyondApple);
  const chosen = ready.find(({ found }) => found) ?? able ?? ready[0];
  if (chosen) return managedTarget(chosen.engine, project, request, chosen.found);
  throw problems[0] ?? noEngine(`There is no devcontainer.json in ${start} or a folder above it, and no`);
}

/** A container without the usual network could write a devcontainer.json, and so get a network at the next start. */
export function refuseToReconnect(start: string, { container: given }: WorkspaceRequest): void {
  const { key, name } = findManagedProject(start);
  const network = rememberedSettings(key)?.network;
  if (network === undefined) return;
  if (given?.network === 'default') return settleIsolation(key, { network: 'default', remember: given.remember });
  throw new Failure('network-changed', `${name} last ran with --network ${network}, and now has a devcontainer.json.`, {
    fix: 'Read that file: its container has a network. If you want it, add `--network default --remember` once.',
  });
}

export async function chooseEngine(runtime: string): Promise<Engine> {
  const none = (): Failure => noEngine('There is no');
  return firstReady(enginesFor(runtime), (engine) => engine.list(LABELS.folder), none);
}

function enginesFor(runtime: string): (() => Engine)[] {
  if (runtime === 'auto') return possibleEngines();
  if (Object.hasOwn(ENGINES, runtime)) return [ENGINES[runtime as keyof typeof ENGINES]];
  throw usageFailure(`--runtime ${runtime} has no images of ours.`, 'Choose docker, podman or container.');
}

function noEngine(opening: string): Failure {
  return new Failure('no-runtime', `${opening} Docker, Podman or Apple container to make a container with.`, {
    fix: 'Install one of them, or name a remote host with ssh://HOST.',
  });
}
