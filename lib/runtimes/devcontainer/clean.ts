import { existsSync } from 'node:fs';
import path from 'node:path';
import { engineOutput } from '../../engines/engine-command.ts';
import type { Engine } from '../../engines/engine.ts';
import { DEVCONTAINER_ENGINES, survey } from '../../engines/engines.ts';
import { bareImageId, type Image, isBuiltOn, listImages } from '../../engines/images.ts';
import { isAnyInUse } from '../../engines/in-use.ts';
import { messageOf } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { statePath } from '../../system/paths.ts';
import type { Removal } from '../../workspace/workspace.ts';
import type { Stack } from '../stack.ts';
import { madeFile, readMade, writeMade } from './made.ts';

interface ImageSweep {
  isDryRun: boolean;
  /** The images that are needed although no container uses them. */
  neededIds: string[];
  /** The containers that a dry run has counted as removed. */
  goneIds: string[];
  isHeld(lock: string): boolean;
  count(what: string, bytes: number): void;
  keep(what: string): void;
}

/** The devcontainers that we made for folders which are gone. */
export function abandonedDevcontainers(stacks: Stack[]): (Removal & { ids: string[] })[] {
  return stacks.flatMap((stack) => {
    const { name, folder, engine, containers, remove } = stack;
    if (stack.runtime !== 'devcontainer' || !remove || !engine || !folder || existsSync(folder)) return [];
    const run: Removal['run'] = async ({ isDryRun, count }) => {
      if (await isAnyInUse(engine, containers)) return false;
      const bytes = await stack.measure();
      if (!isDryRun) await remove.run();
      count(bytes);
      return true;
    };
    return [{ title: `The devcontainer of ${name}`, folder, run, ids: containers.map(({ id }) => id) }];
  });
}

/** Removes the images that were built for our devcontainers, and that no container uses. */
export async function cleanImages(sweep: ImageSweep): Promise<void> {
  const { problems } = await survey(
    Object.values(DEVCONTAINER_ENGINES),
    (engine) => cleanImagesIn(engine, sweep),
    () => false,
  );
  for (const { message } of problems) sweep.keep(`Images of devcontainers: ${message}`);
}

async function cleanImagesIn(engine: Engine, sweep: ImageSweep): Promise<void> {
  const records = listFolder(statePath('workspaces'))
    .map((folder) => ({ file: madeFile(engine, folder), lock: path.join(folder, 'start.lock') }))
    .map((record) => ({ ...record, images: readMade(record.file).images }))
    .filter(({ images }) => images.length > 0);
  if (records.length === 0) return;
  const [images, containers] = await Promise.all([listImages(engine.name), engine.list()]);
  const needed = [
    ...sweep.neededIds,
    ...containers.filter(({ id }) => !sweep.goneIds.includes(id)).map(({ imageId }) => imageId),
    // A start that is under way may be about to use its earlier image again.
    ...records.filter(({ lock }) => sweep.isHeld(lock)).flatMap((record) => record.images.map(({ id }) => id)),
  ].map(bareImageId);
  const used = images.filter(({ id }) => needed.includes(id));
  const made = records.flatMap((record) => record.images);
  const ourTags = ({ id, tags }: Image): string[] =>
    tags.filter((tag) => made.some((one) => one.id === id && tag.replace(/^.*\//, '') === `${one.tag}:latest`));
  const isUnused = (image: Image): boolean =>
    made.some(({ id }) => id === image.id) &&
    // An image that someone else has tagged is theirs, and stays.
    ourTags(image).length === image.tags.length &&
    !used.some((other) => isBuiltOn(other, image));

  let left = images;
  // An image goes before the one that it was built on.
  for (const image of images.filter(isUnused).sort((a, b) => b.layers.length - a.layers.length)) {
    const what = 'Images of devcontainers';
    try {
      if (!sweep.isDryRun) await removeImage(engine, image);
      left = left.filter((other) => other !== image);
      sweep.count(what, ownBytes(image, left));
    } catch (error) {
      sweep.keep(`The image ${image.tags[0] ?? image.id.slice(0, 12)}: ${messageOf(error)}`);
    }
  }
  const isRemoved = ({ id }: { id: string }): boolean => images.some((one) => one.id === id && !left.includes(one));
  for (const { file, lock } of sweep.isDryRun ? [] : records.filter((record) => record.images.some(isRemoved))) {
    const record = readMade(file);
    if (!sweep.isHeld(lock)) writeMade(file, { ...record, images: record.images.filter((one) => !isRemoved(one)) });
  }
}

/** Without --force, the engine refuses an image that a container has begun to use meanwhile. */
async function removeImage(engine: Engine, { id, tags }: Image): Promise<void> {
  if (await engine.imageId(id)) await engineOutput(engine.name, ['rmi', ...(tags.length > 0 ? tags : [id])]);
}

/** An image's size, less that of the largest image which it was built on and which stays. */
function ownBytes(image: Image, staying: Image[]): number {
  if (staying.some((other) => isBuiltOn(other, image))) return 0;
  const shared = staying.filter((other) => isBuiltOn(image, other)).map(({ bytes }) => bytes);
  return Math.max(0, image.bytes - Math.max(0, ...shared));
}
