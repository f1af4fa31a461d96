import path from 'node:path';
import { type Container, mountsOf } from '../../engines/engine.ts';
import type { Checkout } from '../../git/checkout.ts';
import { findLinkedWorktree } from '../../git/linked-worktree.ts';
import { Failure } from '../../system/errors.ts';
import { isWithin, realPath } from '../../system/paths.ts';
import { type Bind, hostPathOf, viewsOf } from '../../workspace/binds.ts';
import type { Project } from './project.ts';

// A configuration is written for the main checkout. It may count on that folder's name, or mount it outright.

/** The mount that puts a worktree where its configuration expects the project, unless the declared ones do. */
export function worktreeMount(
  { project, checkout: { top }, expected }: { project: Project; checkout: Checkout; expected: string },
  declared: Bind[],
  runsCodex: boolean,
): Bind[] {
  const there = hostPathOf(declared, expected);
  if (there !== undefined && isWithin(top, there)) return [];
  if (viewsOf(declared, project.folder).some(({ target }) => isWithin(expected, target))) return [];
  // Another Compose service needs the mount only if it has other files of the host in that place.
  if (!runsCodex && there === undefined) return [];
  const subfolder = path.relative(top, project.folder);
  const directory = expected === '/' ? path.posix.join('/workspaces', path.basename(top), subfolder) : expected;
  const topThere = subfolder && directory.endsWith(`/${subfolder}`) ? directory.slice(0, -subfolder.length - 1) : '';
  const mount = topThere ? { source: top, target: topThere } : { source: project.folder, target: directory };
  const isTaken = declared.some(({ target }) => path.posix.resolve('/', target) === mount.target);
  if (isTaken && project.config.dockerComposeFile === undefined) throw notHeld(top, mount.target);
  return [mount];
}

/** The folder to work in. For a worktree, the container's real mounts must show that it holds that worktree's files. */
export function provenFolder({ folder }: Project, container: Container, expected: string): string {
  const linked = findLinkedWorktree(folder);
  if (!linked) return expected;
  const mounts = mountsOf(container);
  const there = hostPathOf(mounts, path.posix.resolve('/', expected));
  if (there !== undefined && isWithin(realPath(linked.top), there)) return expected;
  const [view] = viewsOf(mounts, folder);
  if (!view) throw notHeld(linked.top, expected);
  return view.target;
}

function notHeld(top: string, directory: string): Failure {
  return new Failure('wrong-files', `The container of the worktree ${top} would have other files at ${directory}.`, {
    fix: 'Make ${localWorkspaceFolder} the source of that mount. If the container exists, remove it.',
  });
}
