import { git } from '../../git/run.ts';
import { listFolder, statsOf } from '../../system/files.ts';
import { linesOf } from '../commits.ts';
import { areAlike, folderName } from '../names.ts';
import { folderFor, listWorktrees } from '../repository.ts';
import { checkedOutBranches } from './branches.ts';
import { heldAt } from './parts.ts';
import type { Closed, HeldBranch, RestoreTarget } from './record.ts';

/** Where a restore puts each thing: under its old name, or with `-restored` added if that has been taken. */
export async function chooseTarget(closed: Closed, oldAdmin: string): Promise<RestoreTarget> {
  // A close that could not be finished has left the admin folder in its place.
  const isListed = heldAt(closed, 'admin') === undefined;
  const others = listWorktrees(closed).filter(({ admin }) => !isListed || admin !== oldAdmin);
  const folderWith = (suffix: string): string =>
    closed.origin && suffix ? folderFor(closed, closed.name + suffix) : closed.folder + suffix;
  const suffix = firstSuffix((one) => {
    const folder = folderWith(one);
    const hasRival = others.some((other) => areAlike(other.folder, folder) || areAlike(other.name, closed.name + one));
    const stats = statsOf(folder);
    return !hasRival && (!stats || !closed.hasFiles || (stats.isDirectory() && listFolder(folder).length === 0));
  });

  const listing = await git(closed.main, ['for-each-ref', '--format=%(objectname) %(refname:strip=2)', 'refs/heads']);
  const tips = new Map(linesOf(listing).map((line) => [line.slice(line.indexOf(' ') + 1), line.split(' ')[0]]));
  const busy = isListed ? [] : await checkedOutBranches(closed);
  const names = [...tips.keys()];
  const nameFor = ({ name, tip, isCheckedOut }: HeldBranch): string => {
    // No branch can be below another, so `fix/login` cannot come back once there is a branch `fix`.
    const base = names.some((other) => isBelow(name, other)) ? folderName(name) : name;
    const isUsable = (candidate: string): boolean => {
      // On a branch that has moved, the restored files would look like a change that undoes the new commits.
      if (tips.has(candidate)) return tips.get(candidate) === tip && !(isCheckedOut && busy.includes(candidate));
      return !names.some((other) => areAlike(other, candidate) || isBelow(other, candidate));
    };
    return base + firstSuffix((one) => isUsable(base + one));
  };

  const isAdminFree = (one: string): boolean => isListed || !statsOf(oldAdmin + one);
  return {
    name: closed.name + suffix,
    folder: folderWith(suffix),
    admin: oldAdmin + firstSuffix(isAdminFree),
    branches: closed.branches.map(nameFor),
  };
}

function firstSuffix(isFree: (suffix: string) => boolean): string {
  for (let count = 0; ; count++) {
    const suffix = ['', '-restored'][count] ?? `-restored-${count}`;
    if (isFree(suffix)) return suffix;
  }
}

function isBelow(branch: string, parent: string): boolean {
  return areAlike(branch.slice(0, parent.length + 1), `${parent}/`);
}
