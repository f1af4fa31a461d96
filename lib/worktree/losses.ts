import { existsSync } from 'node:fs';
import path from 'node:path';
import { OPERATIONS } from '../git/paths.ts';
import { quote } from '../system/quote.ts';
import { abandonedHeads, commitsOnNoBranch, headOf, unmergedCommits } from './commits.ts';
import { type Concern, isFound } from './concerns.ts';
import { workOnlyInContainer } from './container-git.ts';
import { looseFiles, stagedFiles } from './files.ts';
import { type Repository, requireConnected, type Worktree } from './repository.ts';
import { submoduleCommits } from './submodules.ts';
import { checkoutsBelow } from './tree.ts';

const UNDER_WAY = new Map([...OPERATIONS, ['BISECT_LOG', 'a bisection']]);

const IF_MOVED = 'If the folder was moved, run `git worktree repair` in it.';

export interface Losses {
  /** Losses that forbid closing without --force. */
  refusals: Concern[];
  /** Losses that may be litter or work, which only the user can tell. */
  doubts: Concern[];
}

/** All that closing a worktree would lose. It changes nothing, beyond finishing the git exchange. */
export async function findLosses(repository: Repository, worktree: Worktree, keepsBranch: boolean): Promise<Losses> {
  const { folder, admin, isMissing } = worktree;
  if (!isMissing) requireConnected(worktree);
  const inContainer = isMissing ? [] : await workOnlyInContainer(folder);
  const branches = keepsBranch ? [] : branchNames(worktree);
  const [files, unmerged, detached, abandoned] = await Promise.all([
    isMissing ? undefined : looseFiles(worktree, repository.main),
    Promise.all(branches.map((branch) => unmergedCommits(repository, branch))),
    commitsOnNoBranch(repository, [headOf(worktree)]),
    commitsOnNoBranch(repository, abandonedHeads(worktree)),
  ]);
  const submodules = files?.submodules ?? [];
  const clones = checkoutsBelow(folder).filter((checkout) => !submodules.includes(checkout));
  const refusals: Concern[] = [
    {
      what: 'Under way',
      items: [...UNDER_WAY].flatMap(([file, operation]) => (existsSync(path.join(admin, file)) ? operation : [])),
      remedy: 'Finish or abort what is under way.',
    },
    {
      what: 'Git work that only its container may have',
      items: inContainer,
      remedy: `Run \`codex-devpod --worktree ${quote(worktree.name)} shell\`, which exchanges it, and finish what is under way.`,
    },
    { what: 'Modified files', items: files?.modified ?? [], remedy: 'Commit, stash or restore the modified files.' },
    { what: 'Untracked files', items: files?.untracked ?? [], remedy: 'Commit, move or delete the untracked files.' },
    {
      what: 'Staged files of a folder that is gone',
      items: isMissing ? await stagedFiles(admin, ['--git-dir=.']) : [],
      remedy: IF_MOVED,
    },
    {
      what: 'Other repositories in it',
      items: clones.map((clone) => path.relative(folder, clone)),
      remedy: 'Move or delete the other repositories.',
    },
    ...branches.map((branch, index) => ({
      what: `Unmerged commits on ${branch}`,
      items: unmerged[index] ?? [],
      remedy: 'Merge the branch, or add --keep-branch.',
    })),
    { what: 'Commits on no branch', items: detached, remedy: 'Run `git switch -c NAME` there to keep those commits.' },
    {
      what: 'Commits in submodules that are on no remote',
      items: await submoduleCommits(repository, worktree, submodules),
      remedy: "Push the submodules' commits.",
    },
  ];
  const doubts: Concern[] = [
    { what: 'Its link to a folder that is gone', items: isMissing ? [folder] : [], remedy: IF_MOVED },
    { what: 'Ignored files', items: files?.ignored ?? [], remedy: 'Move the ignored files that you need.' },
    { what: 'Detached commits that were left behind', items: abandoned, remedy: 'Keep one with `git branch NAME ID`.' },
  ];
  return { refusals: refusals.filter(isFound), doubts: doubts.filter(isFound) };
}

/** The branch that a worktree was opened on, and the branch that it is on now. */
export function branchNames({ origin, branch }: Worktree): string[] {
  return [...new Set([origin?.name, branch])].filter((name) => name !== undefined);
}
