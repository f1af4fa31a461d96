import { GitSync } from '../git/sync.ts';
import type { Link } from '../link/link.ts';
import { warn } from '../system/dialog.ts';
import type { Bind } from './binds.ts';
import { leaksByLetterCase, ownGitOf } from './git-mounts.ts';
import { keepNotice, recordNotice } from './notices.ts';
import type { Workspace } from './workspace.ts';

/** Says whether a running container has a git directory of its own, and whether it can reach the host's anyway. */
export async function gitAccessOf(
  binds: Bind[],
  link: Link,
): Promise<Pick<Workspace, 'binds' | 'ownGit' | 'gitLeaks'>> {
  const ownGit = ownGitOf(binds);
  return { binds, ownGit, gitLeaks: ownGit && (await leaksByLetterCase(ownGit, link)) };
}

/** Starts the git exchange for a workspace that has a git directory of its own. `current` follows reconnections. */
export function startGitSync(current: () => Pick<Workspace, 'link' | 'ownGit'>): GitSync | undefined {
  const { ownGit } = current();
  return ownGit && new GitSync(ownGit, () => current().link, { warn, record: recordNotice, keep: keepNotice });
}
