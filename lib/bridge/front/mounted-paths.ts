import path from 'node:path';
import { cachePath, isWithin, realPath, statePath } from '../../system/paths.ts';
import { viewsOf } from '../../workspace/binds.ts';
import type { WorkspaceTarget } from '../../workspace/workspace.ts';
import type { Remote } from '../remote/remote.ts';
import { type Pair, PathMap, type PathMaps } from './path-map.ts';

/**
 * The maps between the host's paths and a workspace's, from its mounts. `editorFolder` is the project as an editor spells
 * it, which may lead through a symbolic link. With it, paths in text are mapped too, for the editor to link.
 */
export function pathMapsOf(
  { workspace: { binds, hostFolder }, directory }: Remote,
  { request }: WorkspaceTarget,
  editorFolder?: string,
): PathMaps {
  const folder = editorFolder ?? hostFolder ?? '/';
  const options = { leavesText: editorFolder === undefined };
  // A runtime that reports no mounts has put the project's folder in the directory in which it starts.
  const uploaded = hostFolder && !request.copy && !request.workdir ? [{ source: hostFolder, target: directory }] : [];
  const isOurs = (source: string): boolean =>
    [statePath(), cachePath()].some(
      (own) => isWithin(realPath(own), source) && !isWithin(realPath(own), realPath(folder)),
    );
  const mounts = (binds ?? uploaded)
    .filter(({ source }) => source)
    .map((mount) => ({ ...mount, source: realPath(mount.source) }))
    .filter(({ source }) => !isOurs(source));
  const own = viewsOf(mounts, realPath(folder))
    .sort((a, b) => Number(isWithin(b.target, directory)) - Number(isWithin(a.target, directory)))
    .map(({ target }) => ({ source: folder, target }));
  const pairs = [...own, ...mounts].map(({ source, target }): Pair => [source, path.posix.resolve('/', target)]);
  return {
    toWorkspace: new PathMap(pairs, options),
    toHost: new PathMap(
      pairs.map(([source, target]) => [target, source]),
      options,
    ),
  };
}
