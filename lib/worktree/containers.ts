import { COMPOSE_PROJECT, type Container, type Engine } from '../engines/engine.ts';
import { type FoundContainer, listEverywhere, possibleEngines, survey } from '../engines/engines.ts';
import { LABELS } from '../engines/labels.ts';
import { isDevpods } from '../runtimes/devcontainer/find-container.ts';
import type { Failure } from '../system/errors.ts';
import { isWithin, realPath } from '../system/paths.ts';

/** Each label names the host folder that a container was made for. Merely mounting a folder does not count. */
const FOLDER_LABELS = [LABELS.folder, 'devcontainer.local_folder', `${COMPOSE_PROJECT}.working_dir`];

/** Asks the engines once, and gives a function that finds a worktree's containers, also those of its subfolders. */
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

/** Runs `work` in each installed engine. Gives the failures, such as an engine that is not running. */
export async function inEachEngine(work: (engine: Engine) => Promise<void>): Promise<Failure[]> {
  return (await survey(possibleEngines(), work, () => false)).problems;
}

function isMadeFor(folder: string, container: Container): boolean {
  const labelled = FOLDER_LABELS.map((label) => container.labels[label]).find(Boolean) ?? '';
  return labelled.startsWith('/') && isWithin(folder, realPath(labelled)) && !isDevpods(container);
}
