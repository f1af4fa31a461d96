import { isStillThere, ownGitFolder, ownGitRoot, readOrigin } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import type { Sweep } from '../provision/clean.ts';
import { listFolder } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { isOwnGitInUse } from '../worktree/container-git.ts';
import { ownSize, removeTree } from '../worktree/tree.ts';

/** The part of `clean` that frees the git directories which no container mounts. Without `--yes` it only reports. */
export async function sweepOwnGit(sweep: Sweep, isForced: boolean): Promise<void> {
  for (const folder of listFolder(ownGitRoot())) {
    const origin = ifPossible(() => readOrigin(folder));
    if (!origin || /\.(draft|lock)$/.test(folder)) continue;
    const isOrphan = folder !== ownGitFolder(origin.top) || !isStillThere(origin);
    if (!isForced && !isOrphan) continue;
    const what = `The container's git directory for ${origin.top}`;
    if (await isOwnGitInUse(folder, origin.top)) continue;
    if (!isForced) sweep.kept.push(`${what}: that repository is gone. If that is for good, add --yes`);
    else if (!isOrphan && unexchangedWork(folder).length > 0)
      sweep.kept.push(`${what}: it may hold work. The next start there exchanges it`);
    else {
      const bytes = ownSize(folder);
      if (sweep.isDryRun || removeTree(folder)) sweep.count(what, bytes);
      else sweep.kept.push(`${what}: some files in ${folder} are not yours to remove`);
    }
  }
}
