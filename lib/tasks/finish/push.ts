import { git, tryGit } from '../../git/run.ts';
import { caller } from '../../system/caller.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { printable, shown } from '../../system/printable.ts';
import { findOnPath, finish, run, startAttended } from '../../system/processes.ts';
import { commitsOf, type Task, type TaskProgress } from '../task.ts';

type Pushed = NonNullable<TaskProgress['pushed']>;

const LIMIT_MS = 60 * 60_000;
/** GitHub takes 65,536 characters, and one argument may have 128 KiB. */
const LONGEST_BODY = 30_000;

/** Pushes a task's work with the user's own git, credentials and hooks, as `git push` in their checkout would. */
export async function pushWork(task: Task, top: string, wanted: Partial<Pushed>): Promise<Pushed> {
  const { source } = task.launch.request.copy;
  const earlier = task.progress.pushed;
  const remote = wanted.remote ?? earlier?.remote ?? (await usualRemote(top, source.baseBranch));
  const branch = wanted.branch ?? earlier?.branch ?? source.branch;
  if (!(await remotesOf(top)).includes(remote))
    throw new Failure('no-source', `${top} has no remote "${shown(remote)}".`, {
      fix: 'Add it, or name another with --remote.',
    });
  const ref = `refs/heads/${branch}`;
  if ((await tryGit(top, ['check-ref-format', ref])).status !== 0)
    throw usageFailure(`"${shown(branch)}" cannot name a branch.`, 'Choose another.');

  const { work: commit } = commitsOf(task);
  const isAgain = earlier?.remote === remote && earlier.branch === branch;
  // The commit of what was uncommitted is made anew after each turn, so it replaces our own earlier push, and no other.
  const isRewritten =
    isAgain && (await tryGit(top, ['merge-base', '--is-ancestor', earlier.commit, commit])).status !== 0;
  const lease = isRewritten ? [`--force-with-lease=${ref}:${earlier.commit}`] : [];
  const args = ['push', '--no-follow-tags', '--recurse-submodules=check', ...lease, '--', remote, `${commit}:${ref}`];
  const pushing = startAttended({ command: findOnPath('git') ?? 'git', args, cwd: top, env: caller().env });
  const { status, stderr } = await finish(pushing, '`git push`', LIMIT_MS);
  if (status === 0) return { remote, branch, commit, pullRequest: isAgain ? earlier.pullRequest : undefined };
  throw new Failure('git-failed', `Cannot push ${task.name} to ${remote}:\n${printable(stderr.trim().slice(-2000))}`, {
    fix: 'Correct the cause, or name another branch with --branch.',
  });
}

export function requireGh(): string {
  const gh = findOnPath('gh');
  if (gh) return gh;
  throw new Failure('missing-program', "--pr needs GitHub's `gh`, which is not on PATH.", {
    fix: 'Install it, and run `gh auth login`.',
  });
}

/** Gives the pull request's address. */
export async function openPullRequest(task: Task, top: string, pushed: Pushed, body: string): Promise<string> {
  const { baseBranch, title } = task.launch.request.copy.source;
  const base = baseBranch === undefined ? [] : [`--base=${baseBranch}`];
  const args = [
    'pr',
    'create',
    `--head=${await headOf(top, pushed)}`,
    ...base,
    `--title=${title}`,
    `--body=${printable(body).slice(0, LONGEST_BODY)}`,
  ];
  const { status, stdout, stderr } = await run(requireGh(), args, { cwd: top, timeoutMs: 120_000 });
  if (status === 0) return stdout.trim().split('\n').at(-1) ?? '';
  throw new Failure(
    'program-failed',
    `The work is pushed, but gh opened no pull request: ${printable(stderr.trim())}`,
    {
      fix: 'Correct the cause, and run this again.',
    },
  );
}

/** With several remotes, the branch may be in a fork, which gh knows by its owner. */
async function headOf(top: string, { remote, branch }: Pushed): Promise<string> {
  if ((await remotesOf(top)).length === 1) return branch;
  const url = (await tryGit(top, ['config', `remote.${remote}.url`])).stdout.trim();
  const owner = /^[^/].*[:/]([\w-]+)\/[^/]+\/?$/.exec(url)?.[1];
  return owner ? `${owner}:${branch}` : branch;
}

async function remotesOf(top: string): Promise<string[]> {
  return (await git(top, ['remote'])).split('\n').filter(Boolean);
}

async function usualRemote(top: string, branch = ''): Promise<string> {
  for (const key of [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`]) {
    const remote = (await tryGit(top, ['config', key])).stdout.trim();
    if (remote && remote !== '.') return remote;
  }
  const remotes = await remotesOf(top);
  return remotes.length === 1 ? (remotes[0] ?? '') : 'origin';
}
