import { existsSync } from 'node:fs';
import path from 'node:path';
import { hostLocation, type OwnGit, ownGitRoot, requireOrigin, SEED_TARGET } from '../git/own-git.ts';
import type { Link } from '../link/link.ts';
import { runReporting } from '../link/reports.ts';
import { type Bind, requireSources, viewsOf } from './binds.ts';
import { isOwnGitMount } from './git-mounts.ts';
import type { Workspace } from './workspace.ts';

/** Says whether a running container has a git directory of its own, and whether it can reach the host's anyway. */
export async function gitAccessOf(
  binds: Bind[],
  link: Link,
): Promise<Pick<Workspace, 'binds' | 'ownGit' | 'gitLeaks'>> {
  const ownGit = ownGitOf(binds);
  return { binds, ownGit, gitLeaks: ownGit && (await leaksByLetterCase(ownGit, link)) };
}

/** The own git directory of a running container, if it has one. Fails if its mounts cannot tell. */
export function ownGitOf(binds: Bind[]): OwnGit | undefined {
  requireSources(binds);
  const mounted = binds.filter((bind) => isOwnGitMount(bind) && bind.target !== SEED_TARGET);
  if (!mounted[0]) return undefined;
  const folder = path.join(ownGitRoot(), path.basename(path.dirname(mounted[0].source)));
  const origin = requireOrigin(folder);
  const views = viewsOf(binds, origin.top);
  const view = views.find(({ isReadOnly }) => !isReadOnly) ?? views[0];
  const gitDir = path.posix.resolve(view?.target ?? '/', origin.pointer ?? path.relative(origin.top, origin.gitDir));
  const workspace = { gitDir, common: gitDir, workTree: view?.target, seed: SEED_TARGET };
  return view && { top: origin.top, folder, host: hostLocation(origin), workspace };
}

/** On a disk that ignores letter case, `.GIT` may lead past the mount on `.git` to the host's directory. */
export async function leaksByLetterCase({ top, workspace }: OwnGit, link: Link): Promise<boolean> {
  if (!existsSync(path.join(top, '.GIT/HEAD'))) return false;
  const text = '[ ! -e "$top/.GIT/HEAD" ] || [ "$top/.GIT/HEAD" -ef "$top/.git/HEAD" ] && report covered';
  const { reports } = await runReporting(link, { text, variables: { top: workspace.workTree ?? '' } });
  return reports.covered === undefined;
}
