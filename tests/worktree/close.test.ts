import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { makeRepository } from './setup.ts';

const COMMIT = 'echo two >notes.txt; git commit -qam Second';
const CONFLICT = `git switch -qc side; echo side >notes.txt; git commit -qam Side; git switch -q task; ${COMMIT}`;
const SUBMODULE = 'git submodule -q update --init; cd library';
const STATE = 'git for-each-ref; git worktree list --porcelain; find ../*-worktrees -type f -exec cksum {} +';

it.each([
  ['a modified file', 'echo two >notes.txt', /Modified files:\n +notes.txt\n/],
  [
    'a change hidden from git',
    'git update-index --assume-unchanged notes.txt; echo 2 >notes.txt',
    /Modified files:\n +notes.txt/,
  ],
  ['only an untracked file', 'git config status.showUntrackedFiles no; echo >"new é"', /Untracked files:\n +new é\n/],
  ['an unmerged commit', COMMIT, /Unmerged commits on task:\n +\w+ Second\n.*--keep-branch/],
  [
    'a commit that is only pushed',
    `${COMMIT}; git update-ref refs/remotes/origin/task HEAD`,
    /Unmerged commits on task/,
  ],
  ['a commit and its revert', `${COMMIT}; git revert --no-edit HEAD`, /Unmerged commits on task/],
  ['a branch that it has left', `${COMMIT}; git switch -qc other main`, /Unmerged commits on task/],
  ['a detached commit', `git switch -q --detach; ${COMMIT}`, /Commits on no branch:\n +\w+ Second\n/],
  ['a detached commit in a deleted folder', `git switch -q --detach; ${COMMIT}; rm -r "$PWD"`, /Commits on no branch/],
  [
    'a detached commit left behind',
    `git switch -q --detach; ${COMMIT}; git switch -q task`,
    /left behind:\n +\w+ Second/,
  ],
  ["a user's lock", 'git worktree unlock .; git worktree lock --reason mine .', /It is locked:\n +mine\n/],
  ["git's lock file", 'touch "$(git rev-parse --git-dir)/index.lock"', /lock files:\n.*index\.lock\n/],
  ['a merge', `${CONFLICT}; git merge side || :`, /Under way:\n +a merge\n/],
  ['a rebase', `${CONFLICT}; git rebase side || :`, /Under way:\n +a rebase\n/],
  ['a file in a submodule', `${SUBMODULE}; echo >new`, /Untracked files:\n +library\/new\n/],
  [
    "a commit on a submodule's branch",
    `${SUBMODULE}; git switch -qc b; ${COMMIT}; git switch -qd HEAD~`,
    /library: \w+ Second/,
  ],
  ['an ignored file', 'echo >data.db', /Ignored files:\n +data.db\n[^]*--yes/],
])('refuses for %s, says so and changes nothing', async (_, script, message) => {
  const { main, sh, cli, make } = makeRepository({ '.gitignore': '*.db\n' });
  if (script.includes(SUBMODULE))
    sh(main, 'git clone -q . ../library; git submodule -q add ../library; git commit -qm Add');
  sh(await make('task'), script);
  const before = sh(main, STATE);
  const isQuestion = /Ignored|left behind/.test(message.source);
  const { status, stderr } = await cli(['worktree', 'close', 'task', ...(isQuestion ? [] : ['--yes'])]);
  expect(stderr).toMatch(message);
  expect(status).toBe(1);
  expect(sh(main, STATE)).toBe(before);
});

it('refuses for earlier commits after reopening without new ones, unless the branch is kept', async () => {
  const { main, sh, cli, ok, make } = makeRepository();
  sh(await make('task'), COMMIT);
  await ok(['worktree', 'close', 'task', '--keep-branch']);
  await make('task');
  expect((await cli(['worktree', 'close', 'task'])).stderr).toMatch(/Unmerged commits on task:\n +\w+ Second/);
  expect(sh(main, 'git log -1 --format=%s task')).toBe('Second');
});

it.each([
  ['a merge', 'git merge -q task'],
  [
    'a squash merge',
    'git merge -q --squash task; git commit -qm Squashed; echo >later; git add later; git commit -qm Later',
  ],
  ['a merge and the loss of the folder', 'git merge -q task; rm -r ../*-worktrees/task'],
])('removes the worktree and the branch after %s', async (_, script) => {
  const { main, sh, ok, make } = makeRepository({ '.gitignore': 'node_modules\n' });
  const folder = await make('task');
  sh(folder, `${COMMIT}; mkdir node_modules; echo >node_modules/x`);
  sh(main, script);
  await ok(['worktree', 'close', 'task'], { cwd: existsSync(folder) ? folder : main });
  expect(existsSync(`${main}-worktrees`)).toBe(false);
  expect(sh(main, 'git branch; git worktree list | wc -l')).toBe('* main\n1');
});

it('lists what is dirty, ahead, locked and prunable', async () => {
  const { sh, ok, make, list } = makeRepository();
  sh(await make('a'), `${COMMIT}; echo >new`);
  sh(await make('b'), 'git switch -q --detach; git worktree unlock .; git worktree lock .');
  sh(await make('c'), 'rm -r "$PWD"');
  expect(await list()).toMatchObject([
    { name: 'a', branch: 'a', dirty: true, ahead: 1, locked: false, prunable: false, container: null },
    { name: 'b', branch: null, dirty: false, ahead: 0, locked: true },
    { name: 'c', dirty: null, prunable: true },
  ]);
  expect((await ok(['worktree', 'list'])).stdout).toMatch(/^b +\(detached\) +- +0 +clean, locked +-$/m);
});
