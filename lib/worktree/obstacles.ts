import { existsSync } from 'node:fs';
import path from 'node:path';
import { findLinkedWorktree } from '../git/linked-worktree.ts';
import { gitDirOf, gitPointer } from '../git/paths.ts';
import { listFolder } from '../system/files.ts';
import { isWithin, realPath } from '../system/paths.ts';
import { quote } from '../system/quote.ts';
import { type Concern, isFound } from './concerns.ts';
import { branchNames } from './losses.ts';
import { listWorktrees, OUR_LOCK, type Repository, requireConnected, type Worktree } from './repository.ts';
import { checkoutsBelow } from './tree.ts';

/** What forbids closing even with --force, because it would disturb something that is not the worktree's. */
export function findObstacles(repository: Repository, worktree: Worktree): Concern[] {
  const { folder, admin, lock, origin, isMissing } = worktree;
  // Only a folder that we made is known to be the worktree's once its `.git` is damaged.
  if (!isMissing && !origin) requireConnected(worktree);
  const branchLocks = branchNames(worktree).map((branch) => path.join(repository.common, `refs/heads/${branch}.lock`));
  const ours = listWorktrees(repository).filter((other) => other.admin !== admin && !other.isMissing);
  const nested = [
    ...ours.map((other) => other.folder).filter((other) => isWithin(folder, other)),
    ...checkoutsBelow(folder).filter((checkout) => isLinkedOutside(checkout, folder)),
  ];
  return [
    {
      what: 'It is locked',
      items: lock === undefined || lock === OUR_LOCK ? [] : [lock || '(no reason given)'],
      remedy: `Run \`git worktree unlock ${quote(folder)}\`.`,
    },
    {
      what: "Git's lock files",
      items: [...listFolder(admin).filter((file) => file.endsWith('.lock')), ...branchLocks.filter(existsSync)],
      remedy: 'Let that git command end. If none runs, delete the lock files.',
    },
    { what: 'Other worktrees in it', items: [...new Set(nested)], remedy: 'Move or close the other worktrees first.' },
    {
      what: 'It was moved to',
      items: isMissing ? movedTo(repository, worktree) : [],
      remedy: 'Run `git worktree repair` there, or move it back.',
    },
  ].filter(isFound);
}

/** If such a worktree were moved with `folder`, its repository would take it for deleted and prune its index. */
function isLinkedOutside(checkout: string, folder: string): boolean {
  const linked = findLinkedWorktree(checkout);
  return linked !== undefined && !isWithin(folder, linked.common);
}

/** The folders near a missing worktree's old place, or near the main checkout, whose `.git` leads to it. */
function movedTo({ main }: Repository, { folder, admin }: Worktree): string[] {
  const nearby = [...new Set([path.dirname(folder), path.dirname(main), main])].flatMap(listFolder);
  return nearby.filter((candidate) => gitPointer(candidate) !== undefined && gitDirOf(candidate) === realPath(admin));
}
