import { existsSync, lchownSync, statSync } from 'node:fs';
import path from 'node:path';
import { warn } from '../system/dialog.ts';
import { ancestors, isWithin, realPath } from '../system/paths.ts';
import { run } from '../system/processes.ts';
import type { Repository, Worktree } from './repository.ts';

/** When root works in another user's repository, gives that user the new files, so that the container can write. */
export async function handToOwner({ main, common }: Repository, worktree: Worktree, copied: string[]): Promise<void> {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = statSync(main);
  if (uid === 0) return;
  const { folder, admin, origin } = worktree;
  const branchFiles = ['refs', 'logs/refs'].map((base) => path.join(common, base, 'heads', origin?.name ?? ''));
  const made = origin && statSync(folder).uid === 0 ? [folder, admin, ...branchFiles] : [];
  const trees = [...made, ...copied.map((name) => path.join(folder, name))].filter(isPlainPath);
  if (trees.length === 0) return;
  const parents = trees.flatMap((tree) => ancestors(path.dirname(tree)));
  for (const parent of parents)
    if (isWithin(common, parent) || isWithin(realPath(`${main}-worktrees`), parent)) lchownSync(parent, uid, gid);
  const { status, stderr } = await run('chown', ['-hR', `${uid}:${gid}`, ...trees], { timeoutMs: 10 * 60_000 });
  if (status !== 0) warn(`The container's user may be unable to write in ${folder}: ${stderr.split('\n')[0]}`);
}

/** Whether the file exists and its path has no symbolic link, which a container may have made. */
function isPlainPath(file: string): boolean {
  return existsSync(file) && realPath(file) === file;
}
