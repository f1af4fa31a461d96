import path from 'node:path';
import { COMPOSE_PROJECT, type Container, type Engine } from '../../engines/engine.ts';
import type { FoundContainer } from '../../engines/engines.ts';
import { listFolder } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { hostPath, realPath, statePath } from '../../system/paths.ts';
import { projectKey } from '../../workspace/keys.ts';
import { type Stack, type Teardown, writtenBytesOf } from '../stack.ts';
import { isDevpods } from './find-container.ts';
import { madeByUs, madeFile, readMade } from './made.ts';
import { projectName, USUAL_FILES } from './project.ts';

interface Place {
  key: string;
  name: string;
  folder: string;
}

/** A stack for each devcontainer. It reads no configuration, so a project may be broken or gone. */
export function devcontainerStacks(found: FoundContainer[]): Stack[] {
  const workspaces = found.flatMap((one) => {
    const place = isDevpods(one.container) ? undefined : placeOf(one.container);
    return place ? [{ ...one, place }] : [];
  });
  const services = found.filter(({ container }) => !container.labels['devcontainer.local_folder']);
  const stacks = workspaces.map(({ engine, container, place }) => {
    const project = container.labels[COMPOSE_PROJECT];
    const isBeside = (one: FoundContainer): boolean =>
      project !== undefined && one.engine === engine && one.container.labels[COMPOSE_PROJECT] === project;
    const beside = services.filter(isBeside).map((one) => one.container);
    // Devcontainers may share a Compose project, whose services the first start has made.
    const tests = [place, ...workspaces.filter(isBeside).map((one) => one.place)].map(({ key }) =>
      madeByUs(engine, key),
    );
    return stackAt(place, engine, [container, ...beside], (one) => tests.some((isMade) => isMade(one)));
  });
  const projects = workspaces.map(({ container }) => container.labels[COMPOSE_PROJECT]);
  const loose = services.filter(
    ({ container: { labels } }) => labels[COMPOSE_PROJECT] && !projects.includes(labels[COMPOSE_PROJECT]),
  );
  return [...stacks, ...leftOverStacks(loose)];
}

/** The Compose services that we started for a container which is gone, as after a set-up that failed. */
function leftOverStacks(services: FoundContainer[]): Stack[] {
  return [...new Set(services.map(({ engine }) => engine))].flatMap((engine) =>
    listFolder(statePath('workspaces')).flatMap((stateFolder) => {
      const { key = '', containers } = readMade(madeFile(engine, stateFolder));
      const [first, ...others] = services.flatMap(({ container }) =>
        containers.includes(container.id) ? container : [],
      );
      const [folder, configFile] = ifPossible(() => JSON.parse(key.slice('project:'.length)) as string[]) ?? [];
      if (!first || !folder || !configFile) return [];
      return { ...stackAt(placeAt(folder, configFile), engine, [first, ...others], () => true), state: 'removed' };
    }),
  );
}

function placeOf({ labels }: Container): Place | undefined {
  const labelled = labels['devcontainer.local_folder'];
  if (!labelled || !path.isAbsolute(labelled)) return undefined;
  // Older versions of VS Code record no configuration file.
  const file = hostPath(labelled, labels['devcontainer.config_file'] ?? USUAL_FILES[0] ?? '');
  return placeAt(realPath(labelled), path.relative(labelled, file));
}

/** `relative` leads from the folder to its configuration. */
function placeAt(folder: string, relative: string): Place {
  return {
    key: projectKey(folder, relative),
    name: projectName({ folder, configFile: path.join(folder, relative) }),
    folder,
  };
}

function stackAt(
  place: Place,
  engine: Engine,
  [main, ...services]: [Container, ...Container[]],
  isMade: (container: Container) => boolean,
): Stack {
  const isOurs = isMade(main);
  const containers = [main, ...services.filter((service) => !isOurs || isMade(service))];
  const others = isOurs ? services.filter((service) => !isMade(service)) : containers;
  const parts = { ...place, engine, containers };
  const teardown = (action: 'stopping' | 'removing'): Teardown => ({
    losses: async () => (await import('./teardown.ts'))[action].losses(parts),
    run: async () => (await import('./teardown.ts'))[action].run(parts),
  });
  return {
    ...parts,
    runtime: 'devcontainer',
    isOurs,
    state: main.state,
    ...(isOurs && { stop: teardown('stopping'), remove: teardown('removing') }),
    leftAlone(action) {
      const names = others.filter(({ state }) => action === 'remove' || state === 'running').map(({ name }) => name);
      if (names.length === 0) return undefined;
      const command = [engine.name, action === 'stop' ? 'stop' : 'rm --force', ...names].join(' ');
      return `Another tool made ${names.join(', ')}, so codex-devpod leaves that alone. To ${action} it, run \`${command}\`.`;
    },
    measure: () => writtenBytesOf(engine, containers),
  };
}
