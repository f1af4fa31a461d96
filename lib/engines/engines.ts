import { Failure, hasCode } from '../system/errors.ts';
import { appleEngine, suitsApple } from './apple.ts';
import { dockerEngine } from './docker.ts';
import type { Container, Engine } from './engine.ts';
import { podmanEngine } from './podman.ts';

/** The engines that can run a devcontainer, in the order that `auto` prefers. */
export const DEVCONTAINER_ENGINES = { docker: dockerEngine, podman: podmanEngine };
/** The engines that can run a managed container. */
export const ENGINES = { container: appleEngine, ...DEVCONTAINER_ENGINES };

/** The engines that this machine may have, in the order that `auto` prefers for a managed container. */
export function possibleEngines(): (() => Engine)[] {
  return Object.values(suitsApple() ? ENGINES : DEVCONTAINER_ENGINES);
}

export interface FoundContainer {
  engine: Engine;
  container: Container;
}

/** Every ready engine's containers that have any of these labels. */
export async function listEverywhere(labels: string[]): Promise<FoundContainer[]> {
  const listIn = async (engine: Engine): Promise<FoundContainer[]> =>
    (await Promise.all(labels.map((label) => engine.list(label)))).flat().map((container) => ({ engine, container }));
  const surveys = await Promise.all(possibleEngines().map((make) => survey([make], listIn, () => true)));
  const found = surveys.flatMap(({ ready }) => ready[0]?.found ?? []);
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
