import { existsSync } from 'node:fs';
import path from 'node:path';
import { hostPath, isWithin, realPath } from '../system/paths.ts';
import { gitPointer, peekText, topOf } from './paths.ts';

/** A file in the admin folder that tells a worktree from earlier ones in the same folder. */
export const GENERATION = 'codex-devpod-generation';

/** A work tree that `git worktree add` made. */
export interface LinkedWorktree {
  top: string;
  /** The path in the worktree's `.git` file. It names `admin`, absolute or relative to `top`. */
  pointer: string;
  /** The worktree's own folder in `common`, with its HEAD and index. */
  admin: string;
  /** The repository's git folder. */
  common: string;
}

/** The linked worktree that `folder` is in. A workspace can write a `.git` file, so the repository must point back. */
export function findLinkedWorktree(folder: string): LinkedWorktree | undefined {
  const top = topOf(folder);
  const pointer = top && gitPointer(top);
  if (!top || !pointer) return undefined;
  const admin = realPath(hostPath(top, pointer));
  const common = hostPath(admin, '../..');
  const isInRepository = path.basename(path.dirname(admin)) === 'worktrees' && existsSync(path.join(common, 'objects'));
  const isGenuine = isInRepository && !isWithin(realPath(top), admin) && topNamedBy(admin) === realPath(top);
  return isGenuine ? { top, pointer, admin, common } : undefined;
}

/** Empty for a worktree that was made by hand or by 0.1.0. */
export function generationOf(admin: string): string {
  return peekText(admin, GENERATION) ?? '';
}

/** Where the worktree with this admin folder is, or was. */
export function topNamedBy(admin: string): string | undefined {
  const dotGit = peekText(admin, 'gitdir')?.trimEnd();
  return dotGit ? realPath(hostPath(admin, dotGit, '..')) : undefined;
}

/** The main checkout of the repository with this git folder. A bare repository stands for itself. */
export function mainFolderOf(common: string): string {
  return path.basename(common) === '.git' ? path.dirname(common) : common;
}

/** For a folder in a linked worktree, the matching folder in the main checkout. */
export function inMainCheckout(folder: string): string | undefined {
  const linked = findLinkedWorktree(folder);
  return linked && path.join(mainFolderOf(linked.common), path.relative(linked.top, folder));
}
