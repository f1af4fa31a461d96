import { isDevpods } from '../runtimes/devcontainer/find-container.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { realPath } from '../system/paths.ts';
import { appleEngine, suitsApple } from './apple.ts';
import { dockerEngine } from './docker.ts';
import type { Container, Engine } from './engine.ts';
import { LABELS } from './labels.ts';
import { podmanEngine } from './podman.ts';

/** Those that can run a devcontainer, in the order that `auto` prefers. */
export const DEVCONTAINER_ENGINES = { docker: dockerEngine, podman: podmanEngine };
/** Those that can run a managed container. */
export const ENGINES = { container: appleEngine, ...DEVCONTAINER_ENGINES };

/** Those that this machine may have, in the order that `auto` prefers for a managed container. */
export function possibleEngines(): (() => Engine)[] {
  return Object.values(suitsApple() ? ENGINES : DEVCONTAINER_ENGINES);
}

export interface FoundContainer {
  engine: Engine;
  container: Container;
}

/** Every ready engine's containers that were made for this very folder: devcontainers and managed ones. */
export async function findContainersOf(folder: string): Promise<FoundContainer[]> {
  const wanted = realPath(folder);
  const found = await listEverywhere(['devcontainer.local_folder', LABELS.folder]);
  return found.filter(({ container }) => {
    const labelled = container.labels[LABELS.folder] ?? container.labels['devcontainer.local_folder'] ?? '';
    return labelled.startsWith('/') && realPath(labelled) === wanted && !isDevpods(container);
  });
}

/** Every ready engine's containers that have any of these labels. */
export async function listEverywhere(labels: string[]): Promise<FoundContainer[]> {
  const listIn = async (makeEngine: () => Engine): Promise<FoundContainer[]> => {
    const engine = makeEngine();
    const containers = (await Promise.all(labels.map((label) => engine.list(label)))).flat();
    return containers.map((container) => ({ engine, container }));
  };
  const noneIfUnready = (error: unknown): FoundContainer[] => {
    if (error instanceof Failure) return [];
    throw error;
  };
  const found = (await Promise.all(possibleEngines().map((make) => listIn(make).catch(noneIfUnready)))).flat();
  // A container may have several of the labels, and Podman may answer at Docker's socket too.
  return found.filter((one, index) => found.findIndex(({ container }) => container.id === one.container.id) === index);
}

/** Looks in one engine after another, until `isFinal` accepts what was found. Missing engines are no problem. */
export async function survey<Found>(
  engines: (() => Engine)[],
  look: (engine: Engine) => Promise<Found>,
  isFinal: (found: Found) => boolean,
): Promise<{ ready: { engine: Engine; found: Found }[]; problems: Failure[] }> {
  const ready: { engine: Engine; found: Found }[] = [];
  const problems: Failure[] = [];
  for (const makeEngine of engines) {
    try {
      const engine = makeEngine();
      const found = await look(engine);
      if (isFinal(found)) return { ready: [{ engine, found }], problems };
      ready.push({ engine, found });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (engines.length === 1 || !hasCode(error, 'engine-missing')) problems.push(error);
    }
  }
  return { ready, problems };
}
