import { existsSync } from 'node:fs';
import path from 'node:path';
import { listFolder, peek } from '../system/files.ts';
import { ancestors, hostPath, realPath, withHome } from '../system/paths.ts';

const INCLUDE_LIMIT = 50;
const MODULE_SEARCH_LIMIT = 2000;

/** The files and folders through which a repository can make git run a program. Found without running git. */
export interface GitPaths {
  /** The work tree's top folder. */
  top: string;
  /** The git folder that all of the repository's worktrees share. */
  common: string;
  /** The work tree's git folder, then the shared one and the submodules'. */
  gitFolders: string[];
  /** Configuration files and what they include, whether they exist or not. */
  configFiles: string[];
  hookFolders: string[];
}

/** Undefined if `folder` is not in a repository. */
export function findGitPaths(folder: string): GitPaths | undefined {
  const top = topOf(folder);
  if (top === undefined) return undefined;
  const pointer = gitPointer(top);
  const own = pointer === undefined ? path.join(top, '.git') : realPath(hostPath(top, pointer));
  const common = hostPath(own, peek(path.join(own, 'commondir'))?.toString().trim() ?? '.');
  const gitFolders = [...new Set([own, common, ...submoduleFolders(own), ...submoduleFolders(common)])];
  const configFiles = new Set<string>();
  const hookFolders = new Set<string>();
  for (const gitFolder of gitFolders) {
    const config = path.join(gitFolder, 'config');
    // A linked worktree's other settings are in the shared folder. The host may enable this file at any time.
    const isLinked = gitFolder === own && own !== common;
    const files = new Set([isLinked ? `${config}.worktree` : config]);
    if (valuesOf('worktreeConfig', config).length > 0) files.add(`${config}.worktree`);
    const workTree = hostPath(gitFolder, valuesOf('worktree', config)[0] ?? top);
    if (!isLinked) hookFolders.add(path.join(gitFolder, 'hooks'));
    for (const file of files) {
      configFiles.add(file);
      for (const hooks of valuesOf('hooksPath', file)) hookFolders.add(hostPath(workTree, hooks));
      if (files.size < INCLUDE_LIMIT) for (const name of valuesOf('path', file)) files.add(hostPath(file, '..', name));
    }
  }
  return { top, common, gitFolders, configFiles: [...configFiles], hookFolders: [...hookFolders] };
}

/** The top folder of the work tree that `folder` is in. */
export function topOf(folder: string): string | undefined {
  return ancestors(folder).find((candidate) => existsSync(path.join(candidate, '.git')));
}

/** The path in a work tree's `.git` file. Undefined if `.git` is not such a file. */
export function gitPointer(top: string): string | undefined {
  return /^gitdir: (.+)/.exec(peek(path.join(top, '.git'))?.toString() ?? '')?.[1];
}

/** The values of a key in any section of a config file. Sections are ignored, as a false match does no harm. */
export function valuesOf(key: string, configFile: string): string[] {
  const setting = new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=((?:"[^"\\n]*"|[^"#;\\n])*)`, 'gim');
  return [...(peek(configFile)?.toString() ?? '').matchAll(setting)]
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
