import type { FoundContainer } from '../engines/engines.ts';
import { ownGitFolder } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import { ownGitOf } from '../workspace/git-access.ts';
import { isOwnGitMount } from '../workspace/git-mounts.ts';
import { startGitSync } from '../workspace/git-sync.ts';
import { labelledUser } from './devcontainer/config.ts';

/** Exchanges git with a checkout's running container, with no session. Gives the work that the host may still lack. */
export async function exchangeGit(top: string, containers: FoundContainer[]): Promise<string[]> {
  if (unexchangedWork(ownGitFolder(top)).length === 0) return [];
  const running = containers.filter(
    ({ container }) => container.state === 'running' && container.binds.some(isOwnGitMount),
  );
  // In a Compose project, the container that Codex works in has git and the right user.
  const found = running.find(({ container }) => container.labels['devcontainer.metadata']) ?? running[0];
  if (found) {
    const { id, binds } = found.container;
    const link = found.engine.link(id, labelledUser(found.container));
    try {
      await startGitSync(() => ({ link, ownGit: ownGitOf(binds) }))?.close();
    } finally {
      await link.close();
    }
  }
  return unexchangedWork(ownGitFolder(top));
}
