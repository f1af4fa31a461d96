import { dockerEngine } from '../../engines/docker.ts';
import type { Container, ContainerDetails, Engine } from '../../engines/engine.ts';
import { podmanEngine } from '../../engines/podman.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { attach } from '../devcontainer/attach.ts';
import { isDevpods } from '../devcontainer/find-container.ts';
import type { RuntimeTarget } from '../runtime.ts';

/** Docker, unless the request names Podman. */
export function requestedEngine({ runtime }: WorkspaceRequest): Engine {
  return runtime === 'podman' ? podmanEngine() : dockerEngine();
}

export async function containerTarget(nameOrId: string, request: WorkspaceRequest): Promise<RuntimeTarget> {
  const engine = requestedEngine(request);
  if (!/^\w[\w.-]*$/.test(nameOrId)) {
    throw usageFailure(`"${nameOrId}" is not a container's name or id.`, `Run \`${engine.name} ps\` for the names.`);
  }
  let selected: ContainerDetails | undefined = await requireContainer(engine, nameOrId);
  const { name } = selected;
  const key = `container:${JSON.stringify([engine.name, engine.address, name])}`;
  return {
    key,
    name,
    mountedFolders: selected.binds.map(({ source }) => source),
    request: { ...request, workspace: `docker:${name}`, runtime: engine.name },
    async open(options) {
      const container = selected?.state === 'running' ? selected : await requireContainer(engine, name);
      selected = undefined;
      if (container.state !== 'running') throw notRunning(engine, container, name);
      return attach({ engine, container, request, owner: { key, name } }, options);
    },
  };
}

export function notRunning(engine: Engine, { id, state }: Container, name: string): Failure {
  const command = `${engine.name} ${state === 'paused' ? 'unpause' : 'start'} ${id.slice(0, 12)}`;
  return new Failure('not-running', `The container ${name} is not running: its state is "${state}".`, {
    fix: `Run \`${command}\`.`,
  });
}

export async function requireContainer(engine: Engine, name: string): Promise<ContainerDetails> {
  const container = await engine.inspect(name);
  if (!container) {
    throw new Failure('no-such-container', `There is no container ${name}.`, {
      fix: `Run \`${engine.name} ps --all\` for the names.`,
    });
  }
  if (isDevpods(container)) {
    throw new Failure('devpod-container', `The container ${name} belongs to a DevPod workspace.`, {
      fix: 'Open it as devpod:NAME or devsy:NAME. `devpod list` or `devsy workspace list` shows the names.',
    });
  }
  return container;
}
