import { constants, copyFileSync, linkSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../system/errors.ts';
import { listFolder, statsOf } from '../system/files.ts';

// Git never changes an object file, so a hard link is a copy that takes no room and that `git gc` cannot remove.

const FAN_OUT = /\/[\da-f]{2}$/;
const LOOSE_OBJECT = /\/[\da-f]{38,64}$/;
/** Git treats a pack as complete once it has an index, so `.idx` comes last. */
const PACK_ENDINGS = ['.pack', '.promisor', '.mtimes', '.idx'];
const MOST_PASSES = 5;

/** Gives the folder `to` each object file of the folder `from` that it lacks. */
export function linkObjects(from: string, to: string): void {
  // A `git gc` that runs now moves objects to a new pack, which the next pass finds.
  for (let pass = 0; pass < MOST_PASSES; pass++) if (linkMissing(objectFiles(from), from, to) === 0) return;
}

/** Like `linkObjects`, for the objects of Git LFS. */
export function linkLfsObjects(from: string, to: string): void {
  linkMissing(foldersIn(from).flatMap(looseFiles), from, to);
}

export function objectFiles(objects: string): string[] {
  const loose = looseFiles(objects);
  const inPacks = listFolder(path.join(objects, 'pack')).filter((file) => !/^(\.|tmp_)/.test(path.basename(file)));
  return [...loose, ...PACK_ENDINGS.flatMap((ending) => inPacks.filter((file) => file.endsWith(ending)))];
}

function looseFiles(folder: string): string[] {
  return foldersIn(folder)
    .flatMap(listFolder)
    .filter((file) => LOOSE_OBJECT.test(file));
}

/** Symbolic links are skipped, since one could lead to another repository's objects. */
function foldersIn(folder: string): string[] {
  return listFolder(folder).filter((entry) => FAN_OUT.test(entry) && statsOf(entry)?.isDirectory());
}

/** Gives the number of files that `to` lacked. */
function linkMissing(files: string[], from: string, to: string): number {
  let count = 0;
  for (const file of files) {
    const target = path.join(to, path.relative(from, file));
    if (statsOf(target) || statsOf(file)?.isFile() === false) continue;
    mkdirSync(path.dirname(target), { recursive: true });
    try {
      linkOrCopy(file, target);
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
    }
    count++;
  }
  return count;
}

/** Some disks have no hard links, and Linux allows none to another user's read-only file. */
function linkOrCopy(file: string, target: string): void {
  try {
    linkSync(file, target);
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return;
    // If the draft is abandoned, `git gc` removes it by this name.
    const draft = path.join(path.dirname(target), `tmp_obj_${process.pid}`);
    try {
      copyFileSync(file, draft, constants.COPYFILE_FICLONE);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}
