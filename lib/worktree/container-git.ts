import { ownGitFolder, partsOf } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import { activeRuns } from '../runtimes/active-runs.ts';
import { exchangeGit } from '../runtimes/last-exchange.ts';
import { realPath } from '../system/paths.ts';
import { containersByFolder, containersIn, inEachEngine } from './containers.ts';

/** The git work that only a worktree's container may have. A running container is exchanged with first. */
export async function workOnlyInContainer(folder: string): Promise<string[]> {
  if (unexchangedWork(ownGitFolder(folder)).length === 0) return [];
  return exchangeGit(folder, (await containersByFolder())(folder));
}

/** Whether a run or a container uses the own git directory in `folder`. An engine that is down counts as a user. */
export async function isOwnGitInUse(folder: string, top: string): Promise<boolean> {
  const mounted = realPath(partsOf(folder).gitDir);
  let isMounted = (await activeRuns(top)).length > 0;
  const problems = await inEachEngine(async (engine) => {
    for (const { binds } of await containersIn(engine, top))
      isMounted ||= binds.some(({ source }) => realPath(source) === mounted);
  });
  return isMounted || problems.length > 0;
}
