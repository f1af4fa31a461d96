import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import { realPath } from '../devcontainer/layout.ts';
import { ancestors } from '../devcontainer/project.ts';
import { findGitPaths, type GitPaths, NEUTRAL_COMMONDIR } from './git-paths.ts';

export interface Bind {
  source: string;
  target: string;
  isReadOnly?: boolean;
}

/**
 * The mounts to add to a container that has `binds`, so that it cannot change what the host's git runs for `folder`.
 * Only what exists can be mounted, so missing paths are made, with contents that change nothing.
 */
export function gitMounts(folder: string, binds: Bind[]): Bind[] {
  const git = findGitPaths(folder);
  if (!git) return [];
  const mounts = new Map<string, Bind>();
  for (const bind of binds.filter(({ source, isReadOnly }) => source && !isReadOnly)) {
    const root = realPath(bind.source);
    // A mount follows links, and would show the container whatever one points to.
    const reachable = readOnlyPaths(git).filter((file) => isWithin(root, file) && realPath(file) === file);
    for (const file of reachable.filter((candidate) => provide(candidate, git))) {
      // A mount point cannot be renamed or replaced, but the folders above it can.
      for (const source of ancestors(file).filter((above) => above !== root && isWithin(root, above))) {
        const target = path.posix.join(bind.target, path.relative(root, source));
        const isReadOnly = reachable.some((closed) => isWithin(closed, source));
        mounts.set(target, { source, target, isReadOnly });
      }
    }
  }
  const isTaken = ({ target }: Bind): boolean => binds.some((bind) => path.posix.resolve('/', bind.target) === target);
  return [...mounts.values()].filter((mount) => !isTaken(mount)).sort((a, b) => a.target.length - b.target.length);
}

/** Hooks and included files in the work tree are left out: git must be able to check them out and stash them. */
export function readOnlyPaths({ top, gitFolders, configFiles, hookFolders }: GitPaths): string[] {
  const dotGit = path.join(top, '.git');
  const isInGitFolder = (file: string): boolean => gitFolders.some((gitFolder) => isWithin(gitFolder, file));
  // `commondir` names another folder to take both from.
  const pointer = statSync(dotGit).isFile() ? dotGit : path.join(dotGit, 'commondir');
  return [pointer, ...[...configFiles, ...hookFolders].filter(isInGitFolder)];
}

/** Whether it exists now. */
function provide(file: string, { hookFolders }: GitPaths): boolean {
  try {
    if (hookFolders.includes(file)) mkdirSync(file);
    else writeFileSync(file, path.basename(file) === 'commondir' ? NEUTRAL_COMMONDIR : '', { flag: 'wx' });
  } catch (error) {
    if (!hasCode(error, 'EEXIST', 'ENOENT', 'EACCES', 'EROFS')) throw error;
  }
  return existsSync(file);
}
