import path from 'node:path';
import { Failure } from '../system/errors.ts';
import { isWithin, realPath } from '../system/paths.ts';
import { shown } from '../system/printable.ts';

/** A path of the host that a container sees. A volume has an empty `source`. */
export interface Bind {
  source: string;
  target: string;
  isReadOnly?: boolean;
  /** The engine says that the source is on this machine, but it is not found there. */
  isUnresolved?: true;
}

/** No check on the host can see what a container does in a folder that is not found. */
export function requireSources(binds: Bind[]): void {
  const unresolved = binds.find(({ isUnresolved }) => isUnresolved);
  if (!unresolved) return;
  const { source, target } = unresolved;
  throw new Failure('unknown-mount', `Cannot find ${shown(source)}, which the container mounts at ${shown(target)}.`, {
    fix: 'Put it back, or remove the container and start again. On WSL, use the distribution that made the container.',
  });
}

/** The mount that provides a path in the container: the deepest one. */
function mountAt(mounts: Bind[], file: string): Bind | undefined {
  const depthOf = ({ target }: Bind): number => path.posix.resolve('/', target).length;
  return mounts
    .filter(({ target }) => isWithin(path.posix.resolve('/', target), file))
    .toSorted((a, b) => depthOf(a) - depthOf(b))
    .at(-1);
}

/** What a path in the container is on the host, if anything. */
export function hostPathOf(mounts: Bind[], file: string): string | undefined {
  const { source, target = '/' } = mountAt(mounts, file) ?? {};
  return source ? path.join(realPath(source), path.posix.relative(path.posix.resolve('/', target), file)) : undefined;
}

/** Each path at which a container sees a folder of the host. `folder` has its links resolved. */
export function viewsOf(mounts: Bind[], folder: string): Bind[] {
  return mounts.flatMap((mount) => {
    const source = mount.source && realPath(mount.source);
    if (!source || !isWithin(source, folder)) return [];
    const target = path.posix.resolve('/', mount.target, path.relative(source, folder));
    return mountAt(mounts, target) === mount ? { source: folder, target, isReadOnly: mount.isReadOnly } : [];
  });
}
