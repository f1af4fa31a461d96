import { mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { ownGitFolder } from '../../git/own-git.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import { listFolder, statsOf } from '../../system/files.ts';
import { isWithin, realPath } from '../../system/paths.ts';
import { listWorktrees, type RepositoryFolders, type Worktree } from '../repository.ts';
import { ownSize, removeIfEmpty } from '../tree.ts';
import { type Closed, closedPath } from './record.ts';

/** The folders that make up a closed worktree. Each is moved by a rename, so it is never half moved. */
export const PARTS = ['files', 'admin', 'objects', 'own-git'] as const;
export type HeldPart = (typeof PARTS)[number];

/** Where a part can be held, best first. The state folder leaves no trace, but a rename cannot reach another disk. */
export function placesFor({ id, main, common, folder }: Closed, part: HeldPart): string[] {
  const name = `.codex-devpod-closed-${id}-${part}`;
  const beside = (original: string): string => path.join(path.dirname(original), name);
  const others = {
    // Beside a worktree that is inside the main checkout, `git add -A` would add the held files.
    files: [...(isWithin(main, folder) ? [path.join(common, name)] : []), beside(folder)],
    admin: [path.join(common, name)],
    objects: [beside(realPath(path.join(common, 'objects')))],
    'own-git': [beside(ownGitFolder(folder))],
  };
  return [closedPath(`${id}-${part}`), ...others[part]];
}

/** Where the part is held, if it is. */
export function heldAt(closed: Closed, part: HeldPart): string | undefined {
  return placesFor(closed, part).find((place) => statsOf(place));
}

export function heldBytes(closed: Closed): number {
  return PARTS.flatMap((part) => placesFor(closed, part)).reduce((sum, place) => sum + ownSize(place), 0);
}

/** Moves `original` away, unless the part is held already or there is no such folder. */
export function holdPart(closed: Closed, part: HeldPart, original: string): void {
  if (heldAt(closed, part) || !statsOf(original)) return;
  let cause: unknown;
  for (const place of placesFor(closed, part)) {
    try {
      return renameSync(original, place);
    } catch (error) {
      cause = error;
      // A folder that another user owns can be renamed only within its parent.
      if (!hasCode(error, 'EXDEV', 'EACCES', 'EPERM')) break;
    }
  }
  throw cannotMove(original, cause);
}

/** Moves a part back, if it is held. A rename replaces nothing but an empty folder. */
export function releasePart(closed: Closed, part: HeldPart, target: string): void {
  const held = heldAt(closed, part);
  if (!held) return;
  try {
    mkdirSync(path.dirname(target), { recursive: true, mode: part === 'own-git' ? 0o700 : 0o777 });
    renameSync(held, target);
  } catch (error) {
    throw cannotMove(held, error);
  }
}

/** The worktree that has been made in the closed one's folder since. */
export function successorOf(closed: Closed): Worktree | undefined {
  return listWorktrees(closed).find(({ folder }) => folder === closed.folder && statsOf(path.join(folder, '.git')));
}

/** Removes the folders that held worktrees, once they hold none. */
export function removeEmptyParents(repository: RepositoryFolders): void {
  const parent = `${repository.main}-worktrees`;
  // While worktrees remain, an empty folder here may be a mount point of one's container.
  if (listWorktrees(repository).length === 0 && statsOf(parent)?.isDirectory())
    listFolder(parent).forEach(removeIfEmpty);
  removeIfEmpty(parent);
  removeIfEmpty(path.join(repository.common, 'worktrees'));
}

function cannotMove(folder: string, cause: unknown): Failure {
  return new Failure('cannot-move', `Cannot move ${folder}: ${messageOf(cause)}`, {
    fix: 'Check that it is no mount point, and that you may write to it and to the folders that the error names.',
    cause,
  });
}
