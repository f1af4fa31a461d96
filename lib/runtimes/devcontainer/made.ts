import { existsSync } from 'node:fs';
import path from 'node:path';
import { COMPOSE_PROJECT, COMPOSE_SERVICE, type Container, type Engine } from '../../engines/engine.ts';
import { bareImageId } from '../../engines/images.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { isFields } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { isOwnGitMount } from '../../workspace/git-mounts.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { Project } from './project.ts';

/** What our starts of one devcontainer have made. It is kept in a file, since an image or another user can set a label. */
export interface Made {
  /** The workspace's key, by which its Compose services are found once its own container is gone. */
  key?: string;
  containers: string[];
  images: MadeImage[];
  /** The name of the latest Compose project, after which its volumes are named. */
  composeProject?: string;
}

export interface MadeImage {
  id: string;
  /** The name that it was built under. */
  tag: string;
}

const FORMAT = {
  version: 1,
  isWhole: ({ containers, images }: Partial<Record<keyof Made, unknown>>): boolean =>
    Array.isArray(containers) && Array.isArray(images) && images.every(isFields),
};
const MOST_KEPT = 200;

export function madeFile(engine: Engine, stateFolder: string): string {
  return path.join(stateFolder, `${engine.name}-made.json`);
}

/** A record that is damaged counts as empty, so that nothing is removed by it. */
export function readMade(file: string): Made {
  const record = ifPossible(() => readRecord<Made>(file, FORMAT));
  return record && record !== 'damaged' ? record : { containers: [], images: [] };
}

export function writeMade(file: string, made: Made): void {
  writeRecord(file, FORMAT, {
    ...made,
    containers: made.containers.slice(-MOST_KEPT),
    images: made.images.slice(-MOST_KEPT),
  });
}

/** Gives a test of whether we made a container of this workspace. Those that no record names are known by their mounts. */
export function madeByUs(engine: Engine, key: string): (container: Container) => boolean {
  const stateFolder = workspaceStateFolder(key);
  const { containers } = readMade(madeFile(engine, stateFolder));
  return ({ id, binds, labels }) =>
    containers.includes(id) ||
    binds.some(isOwnGitMount) ||
    // Our Compose file, which adds the mounts for git, is in the state folder.
    Boolean(labels[`${COMPOSE_PROJECT}.config_files`]?.includes(`${stateFolder}/`)) ||
    // Version 0.1.0 mounted this folder read-only, and left its wrapper of the engine's command.
    (binds.some(({ source, isReadOnly }) => isReadOnly && source.endsWith('.git/worktrees')) &&
      existsSync(path.join(stateFolder, engine.name)));
}

/** Adds containers, and the images that were built for them, to the record. The caller holds the start's lock. */
export async function recordMade(engine: Engine, key: string, containers: Container[]): Promise<void> {
  const file = madeFile(engine, workspaceStateFolder(key));
  const made = readMade(file);
  const added = containers.filter(({ id }) => !made.containers.includes(id));
  if (added.length === 0) return;
  const images = (await Promise.all(added.map((container) => imagesBuiltFor(engine, container)))).flat();
  writeMade(file, {
    key,
    containers: [...made.containers, ...added.map(({ id }) => id)],
    images: [...new Map([...made.images, ...images].map((image) => [`${image.id} ${image.tag}`, image])).values()],
    composeProject: added[0]?.labels[COMPOSE_PROJECT] ?? made.composeProject,
  });
}

/** Call it before a start. It gives a function that records what the start has added, unless `existing` is another's. */
export async function recorderOfNew(
  engine: Engine,
  { key, config }: Project,
  existing: Container | undefined,
): Promise<(stack: Container[]) => Promise<void>> {
  if (existing && !madeByUs(engine, key)(existing)) return () => Promise.resolve();
  const earlier =
    config.dockerComposeFile === undefined ? [] : (await engine.list(COMPOSE_PROJECT)).map(({ id }) => id);
  return (stack) =>
    recordMade(
      engine,
      key,
      stack.filter(({ id }) => !earlier.includes(id)),
    );
}

/** An image counts only under a name that the Dev Containers CLI or Compose makes up. Any other is the user's. */
async function imagesBuiltFor(engine: Engine, { id, labels, imageId }: Container): Promise<MadeImage[]> {
  const used =
    (await engine.report(id)).Config.Image?.replace(/^(localhost|docker\.io\/library)\/|:latest$/g, '') ?? '';
  const ofCompose = ['-', '_'].map((joint) => `${labels[COMPOSE_PROJECT]}${joint}${labels[COMPOSE_SERVICE]}`);
  if (!/^vsc-.*-[\da-f]{32,}(-features)?(-uid)?$/.test(used) && !ofCompose.includes(used)) return [];
  // The CLI builds the image that has the host's user id on top of one with another name.
  const bases = used.endsWith('-uid')
    ? [used.slice(0, -'-uid'.length), ...(labels[COMPOSE_PROJECT] ? ofCompose : [])]
    : [];
  const found = await Promise.all(bases.map(async (tag) => ({ id: bareImageId(await engine.imageId(tag)), tag })));
  return [{ id: bareImageId(imageId), tag: used }, ...found].filter((image) => image.id);
}
