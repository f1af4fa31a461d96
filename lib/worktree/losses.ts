import { existsSync } from 'node:fs';
import path from 'node:path';
import { listFolder } from '../system/files.ts';
import { quote } from '../system/quote.ts';
import { abandonedHeads, commitsOnNoBranch, headOf, submoduleCommits, unmergedCommits } from './commits.ts';
import { looseFiles } from './files.ts';
import { OUR_LOCK, type Repository, requireConnected, type Worktree } from './repository.ts';

const OPERATIONS = Object.entries({
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase or `git am`',
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a series of cherry-picks or reverts',
  BISECT_LOG: 'a bisection',
});

export interface Finding {
  what: string;
  items: string[];
  remedy: string;
}

export interface Losses {
  /** Each forbids closing. */
  refusals: Finding[];
  /** Each may be litter or work, and only the user knows which. */
  doubts: Finding[];
}

/** All that closing a worktree would lose or disturb. It changes nothing. */
export async function findLosses(repository: Repository, worktree: Worktree, keepsBranch: boolean): Promise<Losses> {
  const { folder, admin, lock, isMissing } = worktree;
  if (!isMissing) requireConnected(worktree);
  const branches = keepsBranch ? [] : branchesOf(worktree);
  const [files, unmerged, detached, abandoned] = await Promise.all([
    isMissing ? undefined : looseFiles(folder, repository.main),
    Promise.all(branches.map((branch) => unmergedCommits(repository, branch))),
    commitsOnNoBranch(repository, [headOf(worktree)]),
    commitsOnNoBranch(repository, abandonedHeads(worktree)),
  ]);
  const branchLocks = branchesOf(worktree).map((branch) => path.join(repository.common, `refs/heads/${branch}.lock`));
  const refusals: Finding[] = [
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
    {
      what: 'Under way',
      items: OPERATIONS.filter(([file]) => existsSync(path.join(admin, file))).map(([, operation]) => operation),
      remedy: 'Finish or abort what is under way.',
    },
    { what: 'Modified files', items: files?.modified ?? [], remedy: 'Commit, stash or restore the modified files.' },
    { what: 'Untracked files', items: files?.untracked ?? [], remedy: 'Commit, move or delete the untracked files.' },
    ...branches.map((branch, index) => ({
      what: `Unmerged commits on ${branch}`,
      items: unmerged[index] ?? [],
      remedy: 'Merge the branch, or add --keep-branch.',
    })),
    { what: 'Commits on no branch', items: detached, remedy: 'Run `git switch -c NAME` there to keep those commits.' },
    {
      what: 'Commits in submodules that are on no remote',
      items: await submoduleCommits(worktree, files?.submodules ?? []),
      remedy: "Push the submodules' commits.",
    },
  ];
  const doubts: Finding[] = [
    { what: 'Ignored files', items: files?.ignored ?? [], remedy: 'Move the ignored files that you need.' },
    { what: 'Detached commits that were left behind', items: abandoned, remedy: 'Keep one with `git branch NAME ID`.' },
  ];
  const isFound = ({ items }: Finding): boolean => items.length > 0;
  return { refusals: refusals.filter(isFound), doubts: doubts.filter(isFound) };
}

/** The one that it was opened on, and the one that it is on now. */
function branchesOf({ origin, branch }: Worktree): string[] {
  return [...new Set([origin?.name, branch])].filter((name) => name !== undefined);
}
