import { linkSync, mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { linkObjects, objectFiles } from '../../git/object-files.ts';
import { hasCode } from '../../system/errors.ts';
import { removeIfEmpty } from '../tree.ts';
import { heldAt, placesFor } from './parts.ts';
import type { Closed } from './record.ts';

// Hard links to the object files keep a closed worktree's commits, staged files and reflogs safe from `git gc`.

export function holdObjects(closed: Closed): void {
  const objects = path.join(closed.common, 'objects');
  linkObjects(objects, heldAt(closed, 'objects') ?? makePlace(closed, objects));
}

/** Puts back the object files that the repository has lost. Its next `git gc` drops those that nothing needs. */
export function releaseObjects(closed: Closed): void {
  const held = heldAt(closed, 'objects');
  if (held) linkObjects(held, path.join(closed.common, 'objects'));
}

/** Makes the first folder that a hard link can reach. It tries a link, as bind mounts share a device's number. */
function makePlace(closed: Closed, objects: string): string {
  const [inState = '', beside = ''] = placesFor(closed, 'objects');
  const [sample] = objectFiles(objects);
  mkdirSync(inState, { recursive: true, mode: 0o700 });
  try {
    if (sample) linkSync(sample, path.join(inState, 'sample'));
    rmSync(path.join(inState, 'sample'), { force: true });
  } catch (error) {
    if (!hasCode(error, 'EXDEV')) return inState;
    removeIfEmpty(inState);
    mkdirSync(beside, { recursive: true, mode: 0o700 });
    return beside;
  }
  return inState;
}
