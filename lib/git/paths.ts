import { existsSync } from 'node:fs';
import path from 'node:path';
import { listFolder, peek } from '../system/files.ts';
import { ancestors, hostPath, realPath, withHome } from '../system/paths.ts';

const INCLUDE_LIMIT = 50;
/** Counts folders, and a submodule takes one for each part of its name. A checkout can have 2,000 submodules. */
const MODULE_SEARCH_LIMIT = 20_000;
/** The entries of a git directory that mark an operation as under way, each with its name for the user. */
export const OPERATIONS = new Map([
  ['rebase-merge', 'a rebase'],
  ['rebase-apply', 'a rebase or `git am`'],
  ['MERGE_HEAD', 'a merge'],
  ['CHERRY_PICK_HEAD', 'a cherry-pick'],
  ['REVERT_HEAD', 'a revert'],
  ['sequencer', 'a series of cherry-picks or reverts'],
]);

/** The top folder of the work tree that `folder` is in. */
export function topOf(folder: string): string | undefined {
  return ancestors(folder).find((candidate) => existsSync(path.join(candidate, '.git')));
}

/** The path in a work tree's `.git` file. Undefined if `.git` is not such a file. */
export function gitPointer(top: string): string | undefined {
  return /^gitdir: (.+)/.exec(peekText(top, '.git') ?? '')?.[1];
}

/** The git directory that a work tree's `.git` is or names, with links resolved. */
export function gitDirOf(top: string): string {
  return realPath(hostPath(top, gitPointer(top) ?? '.git'));
}

/** The git directory that `gitDir` shares with the repository's other worktrees. */
export function commonDirOf(gitDir: string): string {
  return hostPath(gitDir, peekText(gitDir, 'commondir')?.trim() ?? '.');
}

/** The work trees that a git directory's `core.worktree` names, as a submodule's does. */
export function workTreesOf(gitDir: string): string[] {
  return gitConfigValues('worktree', path.join(gitDir, 'config')).map((workTree) => hostPath(gitDir, workTree));
}

/** Whether a git directory's configuration, or a file that it includes, may set `core.worktree`. */
export function mayMoveWorkTree(gitDir: string): boolean {
  const common = commonDirOf(gitDir);
  const files = new Set([`${common}/config`, `${common}/config.worktree`, `${gitDir}/config.worktree`]);
  for (const file of files) {
    if (files.size < INCLUDE_LIMIT)
      for (const name of gitConfigValues('path', file)) files.add(hostPath(file, '..', name));
  }
  return [...files].some((file) => gitConfigValues('worktree', file).length > 0);
}

/** The text of a small plain file. A workspace may have put a pipe or something endless in its place. */
export function peekText(...segments: string[]): string | undefined {
  return peek(path.join(...segments))?.toString();
}

/** The values of a key in any section of a config file. Sections are ignored, as a false match does no harm. */
export function gitConfigValues(key: string, configFile: string): string[] {
  const setting = new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=((?:"[^"\\n]*"|[^"#;\\n])*)`, 'gim');
  return [...(peekText(configFile) ?? '').matchAll(setting)]
    .map(([, value = '']) => withHome(value.trim().replaceAll('"', '')))
    .filter(Boolean);
}

/** The git folders of all submodules. A submodule's name may have slashes, and it may have submodules of its own. */
export function submoduleFolders(gitFolder: string): string[] {
  const found: string[] = [];
  const queue = listFolder(path.join(gitFolder, 'modules'));
  for (const folder of queue) {
    const isRepository = existsSync(path.join(folder, 'HEAD'));
    if (isRepository) found.push(folder);
    if (queue.length < MODULE_SEARCH_LIMIT) queue.push(...listFolder(isRepository ? `${folder}/modules` : folder));
  }
  return found;
}
