import { ownGitFolder, partsOf } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import { parseMetadata } from '../runtimes/devcontainer/config.ts';
import { isWithin, realPath } from '../system/paths.ts';
import { ownGitOf } from '../workspace/git-access.ts';
import { isOwnGitMount } from '../workspace/git-mounts.ts';
import { startGitSync } from '../workspace/git-sync.ts';
import { liveRuns } from '../workspace/planted/watches.ts';
import { containersByFolder, containersIn, inEachEngine } from './containers.ts';

/** The git work that only a worktree's container may have. A running container is exchanged with first. */
export async function workOnlyInContainer(folder: string): Promise<string[]> {
  if (unexchangedWork(ownGitFolder(folder)).length === 0) return [];
  const running = (await containersByFolder())(folder).filter(
    ({ container }) => container.state === 'running' && container.binds.some(isOwnGitMount),
  );
  // In a Compose project, the container that Codex works in has git and the right user.
  const found = running.find(({ container }) => container.labels['devcontainer.metadata']) ?? running[0];
  if (found) {
    const { id, labels, binds } = found.container;
    const user = parseMetadata(labels['devcontainer.metadata']).findLast(({ remoteUser }) => remoteUser)?.remoteUser;
    const link = found.engine.link(id, user);
    await startGitSync(() => ({ link, ownGit: ownGitOf(binds) }))?.close();
    await link.close();
  }
  return unexchangedWork(ownGitFolder(folder));
}

/** Whether a run or a container uses the own git directory in `folder`. An engine that is down counts as a user. */
export async function isOwnGitInUse(folder: string, top: string): Promise<boolean> {
  const mounted = realPath(partsOf(folder).gitDir);
  let isMounted = liveRuns().some(({ folders }) => folders.some((live) => isWithin(top, live)));
  const problems = await inEachEngine(async (engine) => {
    for (const { binds } of await containersIn(engine, top))
      isMounted ||= binds.some(({ source }) => realPath(source) === mounted);
  });
  return isMounted || problems.length > 0;
}
