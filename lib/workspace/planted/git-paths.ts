import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { listFolder } from '../../system/files.ts';
import { expandHome } from '../devcontainer/powers.ts';
import { ancestors } from '../devcontainer/project.ts';

const SIZE_LIMIT_BYTES = 2 ** 20;
const INCLUDE_LIMIT = 50;
const MODULE_SEARCH_LIMIT = 2000;

/** A `commondir` with this in it changes nothing. libgit2 needs the slash. */
export const NEUTRAL_COMMONDIR = './\n';

/** Where a repository keeps what makes git run a program. It is read from files: git itself could run one. */
export interface GitPaths {
  /** The work tree's top folder. */
  top: string;
  /** The repository's git folder, then its submodules'. */
  gitFolders: string[];
  /** Configuration files and what they include, whether they exist or not. */
  configFiles: string[];
  hookFolders: string[];
}

/** Of the repository that `folder` is in, if any. */
export function findGitPaths(folder: string): GitPaths | undefined {
  const top = ancestors(folder).find((candidate) => existsSync(path.join(candidate, '.git')));
  if (top === undefined) return undefined;
  const pointer = /^gitdir: (.+)/.exec(peek(path.join(top, '.git'))?.toString() ?? '')?.[1];
  const own = path.resolve(top, pointer ?? '.git');
  const common = path.resolve(own, peek(path.join(own, 'commondir'))?.toString().trim() ?? '.');
  const gitFolders = [...new Set([own, common, ...submoduleFolders(common)])];
  const configFiles = new Set<string>();
  const hookFolders = new Set<string>();
  for (const gitFolder of gitFolders) {
    const config = path.join(gitFolder, 'config');
    const files = new Set([config]);
    if (valuesOf('worktreeConfig', config).length > 0) files.add(`${config}.worktree`);
    const workTree = path.resolve(gitFolder, valuesOf('worktree', config)[0] ?? top);
    hookFolders.add(path.join(gitFolder, 'hooks'));
    for (const file of files) {
      configFiles.add(file);
      for (const hooks of valuesOf('hooksPath', file)) hookFolders.add(path.resolve(workTree, hooks));
      if (files.size < INCLUDE_LIMIT)
        for (const name of valuesOf('path', file)) files.add(path.resolve(file, '..', name));
    }
  }
  return { top, gitFolders, configFiles: [...configFiles], hookFolders: [...hookFolders] };
}

/** A plain file's bytes. The workspace may have put a pipe or something endless in its place. */
export function peek(file: string, limitBytes = SIZE_LIMIT_BYTES): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    return stats.isFile() && stats.size <= limitBytes ? readFileSync(descriptor) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The values of a key, in whichever section: one too many costs nothing. */
export function valuesOf(key: string, configFile: string): string[] {
  const setting = new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=((?:"[^"\\n]*"|[^"#;\\n])*)`, 'gim');
  return [...(peek(configFile)?.toString() ?? '').matchAll(setting)]
    .map(([, value = '']) => expandHome(value.trim().replaceAll('"', '')))
    .filter(Boolean);
}

/** A submodule's name may have slashes, and it may have submodules of its own. */
function submoduleFolders(gitFolder: string): string[] {
  const found: string[] = [];
  const queue = listFolder(path.join(gitFolder, 'modules'));
  for (const folder of queue) {
    const isRepository = existsSync(path.join(folder, 'HEAD'));
    if (isRepository) found.push(folder);
    if (queue.length < MODULE_SEARCH_LIMIT) queue.push(...listFolder(isRepository ? `${folder}/modules` : folder));
  }
  return found;
}
