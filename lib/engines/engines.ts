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
  const listIn = async (engine: Engine): Promise<Container[]> =>
    (await Promise.all(labels.map((label) => engine.list(label)))).flat();
  return (await gather(listIn)).found;
}

/** Asks all engines at once. `problems` has the failures of those that are installed. */
export async function gather(
  listIn: (engine: Engine) => Promise<Container[]>,
): Promise<{ found: FoundContainer[]; problems: Failure[] }> {
  const surveys = await Promise.all(possibleEngines().map((make) => survey([make], listIn, () => true)));
  const all = surveys
    .flatMap(({ ready }) => ready)
    .flatMap(({ engine, found }) => found.map((container) => ({ engine, container })));
  // A container may have several of the labels, and Podman may answer at Docker's socket too.
  const found = all.filter(
    (one, index) => all.findIndex(({ container }) => container.id === one.container.id) === index,
  );
  return {
    found,
    problems: surveys.flatMap(({ problems }) => problems).filter(({ code }) => code !== 'engine-missing'),
  };
}

/** The first engine for which `probe` succeeds. Throws the first engine's failure, or `none()` if none is installed. */
export async function firstReady(
  engines: (() => Engine)[],
  probe: (engine: Engine) => Promise<unknown>,
  none: () => Failure,
): Promise<Engine> {
  const { ready, problems } = await survey(engines, probe, () => true);
  if (ready[0]) return ready[0].engine;
  throw problems[0] ?? none();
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
