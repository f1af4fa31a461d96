import { ownGitFolder } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import { parseMetadata } from '../runtimes/devcontainer/config.ts';
import { startGitSync } from '../workspace/git-access.ts';
import { isOwnGitMount, ownGitOf } from '../workspace/git-mounts.ts';
import { containersByFolder } from './containers.ts';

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
