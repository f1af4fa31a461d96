import { COMPOSE_PROJECT, type Container, type Engine } from '../engines/engine.ts';
import { type FoundContainer, listEverywhere, possibleEngines } from '../engines/engines.ts';
import { LABELS } from '../engines/labels.ts';
import { isDevpods } from '../runtimes/devcontainer/find-container.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { isWithin, realPath } from '../system/paths.ts';

/** Each names the host folder that a container was made for. A mere mount of it is no claim. */
const FOLDER_LABELS = [LABELS.folder, 'devcontainer.local_folder', `${COMPOSE_PROJECT}.working_dir`];

/** Asks the engines once, and then tells which containers are a worktree's. Its project may be in a subfolder. */
export async function containersByFolder(): Promise<(folder: string) => FoundContainer[]> {
  const found = await listEverywhere(FOLDER_LABELS);
  return (folder) => found.filter(({ container }) => isMadeFor(folder, container));
}

export async function containersIn(engine: Engine, folder: string): Promise<Container[]> {
  const found = (await Promise.all(FOLDER_LABELS.map((label) => engine.list(label)))).flat();
  return [...new Map(found.map((one) => [one.id, one])).values()].filter((one) => isMadeFor(folder, one));
}

export async function stopContainers(containers: FoundContainer[]): Promise<void> {
  await Promise.all(containers.map(({ engine, container }) => engine.stop(container.id)));
}

/** Does the work in each engine that is installed, and gives the failures, such as that of one that is not running. */
export async function inEachEngine(work: (engine: Engine) => Promise<void>): Promise<Failure[]> {
  const problems: Failure[] = [];
  for (const makeEngine of possibleEngines()) {
    try {
      await work(makeEngine());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!hasCode(error, 'engine-missing')) problems.push(error);
    }
  }
  return problems;
}

function isMadeFor(folder: string, container: Container): boolean {
  const labelled = FOLDER_LABELS.map((label) => container.labels[label]).find(Boolean) ?? '';
  return labelled.startsWith('/') && isWithin(folder, realPath(labelled)) && !isDevpods(container);
}
