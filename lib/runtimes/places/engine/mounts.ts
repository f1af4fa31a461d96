import path from 'node:path';
import type { Volume } from '../../../engines/spec.ts';
import { SEED_TARGET } from '../../../git/own-git.ts';
import { isWithin, realPath } from '../../../system/paths.ts';
import type { Bind } from '../../../workspace/binds.ts';
import { SHARED_CODEX_TARGET, sharedCodexMount } from '../../../workspace/shared-codex.ts';
import { type CopyJob, machineName, projectIn, storeName, topFor } from '../machine.ts';

/** Where a container has the whole copy if its configuration mounts only parts of the repository. */
const WHOLE_COPY = '/codex-devpod-copy';
const CODEX_VOLUME = 'codex-devpod-codex-v1';

/** What one container of a task has in place of the configuration's mounts of the host. */
export interface CopyMounts {
  volumes: Volume[];
  /** Symbolic links into the copy. Unlike a mount of a part, a link is followed inside the container, wherever it leads. */
  links: { at: string; to: string }[];
  /** The host's paths that the container goes without. */
  dropped: string[];
}

/** Gives a container the copy wherever its configuration has the repository, or a folder above or in it. */
export function mountCopy(job: CopyJob, binds: Bind[]): CopyMounts {
  const { top } = job.source.checkout;
  const mounts: CopyMounts = { volumes: [], links: [], dropped: [] };
  for (const bind of binds) {
    const [source, target] = [realPath(bind.source), path.posix.resolve('/', bind.target)];
    const whole = path.posix.join(target, path.relative(source, top));
    if (isWithin(source, top)) mounts.volumes.push(copyVolume(job, whole, bind.isReadOnly));
    else if (isWithin(top, source)) mounts.links.push({ at: target, to: path.relative(top, source) });
    else mounts.dropped.push(bind.source);
  }
  // A part that is mounted over its own place in the repository is there already.
  const links = mounts.links.filter(
    ({ at, to }) => !mounts.volumes.some(({ target }) => path.posix.join(target, to) === at),
  );
  return {
    ...mounts,
    volumes: [...mounts.volumes, ...(links.length > 0 ? [copyVolume(job, WHOLE_COPY)] : [])],
    links: links.map(({ at, to }) => ({ at, to: path.posix.join(WHOLE_COPY, to) })),
  };
}

/** The same for the container that Codex works in, which must have the copy even if the configuration mounts none. */
export function mountWorkspace(
  job: CopyJob,
  binds: Bind[],
  expected: string,
): CopyMounts & { top: string; directory: string } {
  const mounts = mountCopy(job, binds);
  const writable = mounts.volumes.filter(({ isReadOnly }) => !isReadOnly).map(({ target }) => target);
  const holder = writable.find((target) => isWithin(target, expected));
  if (holder) return { ...mounts, top: holder, directory: expected };
  if (mounts.links.some(({ at }) => isWithin(at, expected))) return { ...mounts, top: WHOLE_COPY, directory: expected };
  if (writable[0]) return { ...mounts, top: writable[0], directory: projectIn(job, writable[0]) };

  const top = topFor(job, expected);
  const volumes = [...mounts.volumes.filter(({ target }) => target !== top), copyVolume(job, top)];
  return { ...mounts, volumes, top, directory: projectIn(job, top) };
}

/** What the tasks of a place share, and only read. An engine on this machine has the host's own Codex. */
export function sharedMounts(job: CopyJob, isLocal: boolean): { volumes: Volume[]; binds: Bind[] } {
  const volumes = storeVolumes(job, isLocal).map((volume) => ({ ...volume, isReadOnly: true }));
  return { volumes, binds: isLocal ? [sharedCodexMount()] : [] };
}

export function storeVolumes(job: CopyJob, isLocal: boolean): Volume[] {
  const codex = { name: CODEX_VOLUME, target: SHARED_CODEX_TARGET, startsEmpty: true };
  return [{ name: storeName(job), target: SEED_TARGET, startsEmpty: true }, ...(isLocal ? [] : [codex])];
}

function copyVolume(job: CopyJob, target: string, isReadOnly = false): Volume {
  return { name: `${machineName(job)}-copy`, target, isReadOnly, startsEmpty: true };
}
