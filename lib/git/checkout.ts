import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { hostPath, isWithin, realPath } from '../system/paths.ts';
import { run } from '../system/processes.ts';
import { findLinkedWorktree } from './linked-worktree.ts';
import { commonDirOf, gitDirOf, gitPointer, peekText, submoduleFolders, topOf, workTreesOf } from './paths.ts';

/** A work tree on the host, and its git directories. All paths have their links resolved. */
export interface Checkout {
  top: string;
  gitDir: string;
  /** The git directory that all of the repository's worktrees share. */
  common: string;
  /** The path in the work tree's `.git` file. A workspace can write it, so it is set only if the repository agrees. */
  pointer?: string;
}

/** The entries of a git directory that git reads even if they are symbolic links. */
const ENTRIES = [
  ...['HEAD', 'index', 'config', 'packed-refs', 'refs', 'reftable', 'logs', 'modules'],
  ...['objects', 'objects/pack', 'lfs/objects', 'info/exclude', 'info/attributes', 'info/sparse-checkout'],
];

/** The checkout that `folder` is in, if it has a repository. */
export function findCheckout(folder: string): Checkout | undefined {
  const top = topOf(realPath(folder));
  if (top === undefined) return undefined;
  const linked = findLinkedWorktree(top);
  if (linked) return { top, gitDir: linked.admin, common: linked.common, pointer: linked.pointer };
  const gitDir = gitDirOf(top);
  if (!['HEAD', 'objects'].every((name) => existsSync(path.join(gitDir, name)))) return undefined;
  const isConfirmed = workTreesOf(gitDir).map(realPath).includes(top);
  return { top, gitDir, common: gitDir, pointer: isConfirmed ? gitPointer(top) : undefined };
}

/** The folders that hold a repository's objects: its own, then those that it borrows from. */
export function objectFolders(common: string): string[] {
  const folders = new Set([realPath(path.join(common, 'objects'))]);
  for (const folder of folders) {
    const lines = peekText(folder, 'info/alternates')?.match(/^[^#\n].*/gm) ?? [];
    for (const line of lines) folders.add(realPath(hostPath(folder, line)));
  }
  return [...folders];
}

/** Host paths outside the checkout that its git directory leads to. A workspace may once have planted such a link. */
export function outsideSources({ top, gitDir, common }: Checkout): string[] {
  const sources = [...new Set([gitDir, common, ...submoduleFolders(gitDir)])].flatMap((folder) => [
    ...ENTRIES.map((name) => realPath(path.join(folder, name))),
    ...objectFolders(folder),
    realPath(commonDirOf(folder)),
  ]);
  const outside = [...new Set(sources)].filter((source) => !isWithin(common, source) && !isWithin(top, source));
  return outside.filter((source) => !outside.some((other) => other !== source && isWithin(other, source)));
}

/** Gives root's files in `folder` to the owner of `model`, so that a run with `sudo` does not lock that user out. */
export async function handBack(folder: string, model: string): Promise<void> {
  const { uid, gid } = statSync(model);
  if (process.getuid?.() !== 0 || uid === 0) return;
  const args = [folder, '-user', '0', '-exec', 'chown', '-h', `${uid}:${gid}`, '{}', '+'];
  await run('find', args, { timeoutMs: 10 * 60_000 });
}
