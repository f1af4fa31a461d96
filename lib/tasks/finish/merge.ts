import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Checkout } from '../../git/checkout.ts';
import { OPERATIONS } from '../../git/paths.ts';
import { git, type GitOptions, tryGit } from '../../git/run.ts';
import { assumesYes, canAsk, confirm, warn } from '../../system/dialog.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { realPath } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { fromRaw } from '../../system/raw-path.ts';
import { firstFew } from '../../system/wording.ts';
import { commitsOf, type Task } from '../task.ts';
import { type Change, changesBetween, SUBMODULE } from './changes.ts';
import { inTheWay } from './obstacles.ts';

/** The user asked for these files, and so for their repository's filters, such as git-crypt's. Hooks stay off. */
const CHECKOUT: GitOptions = { timeoutMs: 30 * 60_000, keepsFilters: true };
const MOST_NAMED = 10;

/**
 * Brings a task's work into a checkout: as commits, or as staged changes. The result is worked out apart from the
 * checkout, which therefore changes wholly or not at all. Gives what has changed there.
 */
export async function takeWork(task: Task, checkout: Checkout, way: 'merge' | 'apply'): Promise<Change[]> {
  const { top } = checkout;
  const { base, work } = commitsOf(task);
  const run = async (...args: string[]): Promise<string> => (await git(top, args)).trim();
  const countOf = async (commit: string, without: string): Promise<number> =>
    Number(await run('rev-list', '--count', commit, `^${without}`));
  await refuseDirty(task, checkout);
  const head = await run('rev-parse', '--verify', 'HEAD');
  if (way === 'merge') await agreeOnOtherCommits(task, await countOf(base, head));

  let result = work;
  if (way === 'merge' && (await countOf(work, head)) === 0) return [];
  if (way === 'apply' || (await countOf(head, work)) > 0) {
    // With the checkout's files on top of the task's base, only the task's own changes count.
    const ours = way === 'merge' ? head : await commitTree(task, top, `${head}^{tree}`, [base]);
    result = await mergedTree(task, top, ours, work);
    if (way === 'merge') result = await commitTree(task, top, result, [head, work]);
  }

  const changes = await changesBetween(top, head, result);
  refuseToOverwrite(task, top, changes);
  if (way === 'merge') await git(top, ['merge', '--quiet', '--ff-only', '--no-autostash', result], CHECKOUT);
  else await git(top, ['read-tree', '-m', '-u', head, result], CHECKOUT);
  await moveSubmodules(top, changes);
  return changes;
}

async function refuseDirty({ name }: Task, { top, gitDir }: Checkout): Promise<void> {
  const elsewhere = `add --worktree to get ${name} in a worktree of its own`;
  const operation = [...OPERATIONS].find(([entry]) => existsSync(path.join(gitDir, entry)))?.[1];
  if (operation)
    throw new Failure('unsaved-work', `${top} has ${operation} under way.`, {
      fix: `Finish or abort it, or ${elsewhere}.`,
    });
  // `read-tree` takes a file whose time has changed for modified.
  await tryGit(top, ['update-index', '-q', '--ignore-submodules', '--refresh'], CHECKOUT);
  const status = await git(
    top,
    ['status', '--porcelain', '-z', '--no-renames', '-uno', '--ignore-submodules=dirty'],
    CHECKOUT,
  );
  const files = status.split('\0').flatMap((entry) => entry.slice(3) || []);
  if (files.length === 0) return;
  throw new Failure('unsaved-work', `${top} has uncommitted changes, so nothing was changed: ${listed(files)}`, {
    fix: `Commit or stash them, or ${elsewhere}.`,
  });
}

/** A task that started from another branch has that branch's commits too. */
async function agreeOnOtherCommits({ name }: Task, count: number): Promise<void> {
  if (count === 0 || assumesYes()) return;
  const problem = `${name} started from ${count === 1 ? 'a commit' : `${count} commits`} that this branch lacks, which a merge brings too.`;
  if (canAsk() && (await confirm(`${problem} Go on?`))) return;
  throw new Failure('not-confirmed', problem, {
    fix: `Add --yes, or take only its own changes with \`codex-devpod task apply ${name}\`.`,
  });
}

async function mergedTree({ name }: Task, top: string, ours: string, theirs: string): Promise<string> {
  const { status, stdout, stderr } = await tryGit(
    top,
    ['merge-tree', '--write-tree', '--name-only', '-z', ours, theirs],
    CHECKOUT,
  );
  const [tree = '', ...files] = stdout.split('\0\0')[0]?.split('\0') ?? [];
  if (status === 0) return tree;
  if (status === 1 && tree) {
    throw new Failure('too-different', `${name} conflicts with this branch, so nothing was changed: ${listed(files)}`, {
      fix: `Have the agent bring it up to date with \`codex-devpod task update ${name}\`, or add --worktree.`,
    });
  }
  const isOld = /usage: git merge-tree/.test(stderr);
  throw new Failure(
    'git-failed',
    isOld ? 'This merge needs git 2.38 or later.' : `Cannot merge ${name}: ${stderr.trim()}`,
    {
      fix: `${isOld ? 'Update git' : 'Correct the cause'}, or run \`git merge ${theirs.slice(0, 12)}\` yourself.`,
    },
  );
}

async function commitTree({ name, launch }: Task, top: string, tree: string, parents: string[]): Promise<string> {
  const { author, title } = launch.request.copy.source;
  const isMerge = parents.length > 1;
  const setting = async (...words: string[]): Promise<string> =>
    (await tryGit(top, ['config', ...words])).stdout.trim();
  const identity = (await setting('user.email'))
    ? []
    : ['-c', `user.name=${author.name}`, '-c', `user.email=${author.email}`];
  const signing = isMerge && (await setting('--bool', 'commit.gpgSign')) === 'true' ? ['-S'] : [];
  const args = [...identity, 'commit-tree', ...signing, ...parents.flatMap((id) => ['-p', id]), tree];
  return (await git(top, args, { input: `Merge the task ${name}\n\n${title}\n` })).trim();
}

function refuseToOverwrite({ name }: Task, top: string, changes: Change[]): void {
  const files = inTheWay(top, changes).map(fromRaw);
  if (files.length === 0) return;
  throw new Failure('file-exists', `${name} would overwrite files that git does not track here: ${listed(files)}`, {
    fix: 'Move them away, or have the agent leave them out.',
  });
}

/** Only a submodule that is checked out here moves. Git keeps what is uncommitted in it, or refuses. */
async function moveSubmodules(top: string, changes: Change[]): Promise<void> {
  for (const { file, before, after, id } of changes) {
    const folder = path.join(top, fromRaw(file));
    if (before !== SUBMODULE || after !== SUBMODULE || realPath(folder) !== folder || !existsSync(`${folder}/.git`))
      continue;
    try {
      const inner = await changesBetween(folder, 'HEAD', id);
      await git(folder, ['checkout', '--quiet', '--detach', '--no-overwrite-ignore', id], CHECKOUT);
      await moveSubmodules(folder, inner);
    } catch (error) {
      warn(
        `The submodule ${shown(fromRaw(file))} is left as it was. Run \`git submodule update\` for it. ${messageOf(error)}`,
      );
    }
  }
}

function listed(files: string[]): string {
  return firstFew([...new Set(files)].map(shown), MOST_NAMED).join(', ');
}
