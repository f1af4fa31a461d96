import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { makeHost } from '../support/host.ts';
import { makeRepository } from './setup.ts';

const COMMIT = 'echo two >notes.txt; git commit -qam Second';
const CONFLICT = `git switch -qc side; echo side >notes.txt; git commit -qam Side; git switch -q task; ${COMMIT}`;
const SUBMODULE = 'git submodule -q update --init; cd library';
/** What `git submodule update` wrote in a container of 0.1.0, where the worktree was /workspaces/task. */
const CONTAINER_PATHS = `clone=$(git rev-parse --absolute-git-dir)
  git config core.worktree ../../../../../../../../../workspaces/task/library; echo "gitdir: ../../..$clone" >.git`;
const ADD_LIBRARY = 'git clone -q . ../library; git submodule -q add ../library; git commit -qm Add';
const LATIN = 'name=$(printf "caf\\351")';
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
  [
    "a submodule's commit that only a tag keeps",
    `${SUBMODULE}; ${COMMIT}; git tag -am v1 v1; git switch -qd HEAD~`,
    /library: \w+ Second/,
  ],
  [
    "a submodule's commit that only a packed tag keeps",
    `${SUBMODULE}; ${COMMIT}; git tag v1; git switch -qd HEAD~; git gc -q`,
    /library: \w+ Second/,
  ],
  [
    "a submodule's commit that only the branch names",
    `${SUBMODULE}; ${COMMIT}; cd ..; git commit -qam Up; git -C library switch -qd HEAD~; git commit -qam Down`,
    /library: \w+ Second/,
  ],
  ['a submodule at another commit', `${SUBMODULE}; ${COMMIT}`, /Modified files:\n +library\n/],
  ['a staged submodule', `${SUBMODULE}; ${COMMIT}; cd ..; git add library`, /Modified files:\n +library\n/],
  [
    'the staged removal of the only submodule',
    `${SUBMODULE}; cd ..; git rm -q --cached library; rm -rf library`,
    /Modified files:\n +library\n/,
  ],
  [
    "a file in a submodule that has a container's paths",
    `${SUBMODULE}; echo two >notes.txt; ${CONTAINER_PATHS}`,
    /Modified files:\n +library\/notes.txt\n/,
  ],
  ['a worktree in an ignored folder', 'git worktree add -q dist/other', /Other worktrees in it:\n.*dist\/other\n/],
  ['a clone in an ignored folder', 'git clone -q . node_modules/a/b', /repositories in it:\n +node_modules\/a\/b\n/],
  ['source in an ignored folder', 'mkdir dist; echo >dist/by-hand.c', /Ignored files:\n +dist\/\n[^]*--yes/],
  ['a move with mv', 'mv "$PWD" "$PWD-moved"', /It was moved to:\n.*task-moved\n.*git worktree repair/],
  [
    'staged files in a folder that was moved far',
    'echo two >notes.txt; git add -u; mv "$PWD" "$HOME"',
    /Staged files of a folder that is gone:\n +notes.txt\n/,
  ],
  ['a folder that may have been moved', 'mv "$PWD" "$HOME"', /Its link to a folder that is gone:[^]*--yes/],
  ['an ignored file', 'echo >data.db', /Ignored files:\n +data.db\n[^]*--yes/],
])('refuses for %s, says so and changes nothing', async (_, script, message) => {
  const { main, sh, cli, make } = makeRepository({ '.gitignore': '*.db\ndist\nnode_modules\n' });
  if (script.includes(SUBMODULE)) sh(main, ADD_LIBRARY);
  sh(await make('task'), script);
  const before = sh(main, STATE);
  const isQuestion = /Ignored|left behind|Its link/.test(message.source);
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
  const [cwd, ...args] = existsSync(folder) ? [folder] : [main, '--yes'];
  await ok(['worktree', 'close', 'task', ...args], { cwd });
  expect(existsSync(`${main}-worktrees`)).toBe(false);
  expect(sh(main, 'git branch; git worktree list | wc -l')).toBe('* main\n1');
});

it.runIf(process.platform === 'linux')('sees an edit of a hidden file whose name is Latin-1', async () => {
  const { main, sh, cli, ok, make } = makeRepository();
  sh(main, `${LATIN}; echo one >"$name"; git add -A; git commit -qm Latin`);
  const folder = await make('task');
  sh(folder, `${LATIN}; git update-index --assume-unchanged "$name"; echo two >"$name"`);
  expect((await cli(['worktree', 'close', 'task'])).stderr).toMatch(/Modified files:\n +caf.\n/);
  sh(folder, `${LATIN}; echo one >"$name"`);
  await ok(['worktree', 'close', 'task']);
  await ok(['clean', '--yes']);
  expect(sh(main, 'ls -A ~/.local/state/codex-devpod/closed-v1')).toBe('');
});

it("lists and closes a clean submodule that has a container's paths, and a tag on none of its branches", async () => {
  const { main, sh, ok, make, list } = makeRepository();
  sh(main, `${ADD_LIBRARY}; cd ../library; git switch -qd; ${COMMIT}; git tag -am v1 v1; git switch -q main`);
  sh(await make('task'), `${SUBMODULE}; git rev-parse v1; ${CONTAINER_PATHS}`);
  expect(await list()).toMatchObject([{ dirty: false }]);
  await ok(['worktree', 'close', 'task']);
});

it("runs no filter of a submodule, even where git must be told of a repository's folder", async () => {
  const { host, main, sh, make, list } = makeRepository({ '.gitattributes': '* filter=planted\n' });
  sh(main, `${ADD_LIBRARY}; git config --global safe.bareRepository explicit`);
  const plant = `git config filter.planted.clean 'touch ${host.root}/marker; cat'; touch -t 200001010000 notes.txt`;
  sh(await make('task'), `${SUBMODULE}; ${plant}; ${CONTAINER_PATHS}`);
  expect(await list()).toMatchObject([{ dirty: false }]);
  expect(existsSync(`${host.root}/marker`)).toBe(false);
});

it("tells a merged file from an edited one under the repository's own LFS filter", async () => {
  // A machine that has Git LFS names it in the system's configuration, whose filters we do run.
  const host = makeHost({ GIT_CONFIG_NOSYSTEM: '1' });
  const { main, sh, cli, ok, make } = makeRepository({ '.gitattributes': '*.bin filter=lfs\n' }, host);
  const clean = `const bytes = require('fs').readFileSync(0);
    const oid = require('crypto').createHash('sha256').update(bytes).digest('hex');
    console.log('version https://git-lfs.github.com/spec/v1\\noid sha256:' + oid + '\\nsize ' + bytes.length);`;
  sh(main, `git config filter.lfs.clean 'node ${host.write({ 'clean.cjs': clean })}'`);
  const folder = await make('task');
  sh(folder, 'echo one >big.bin; git add -A; git commit -qm Big; echo two >big.bin');
  sh(main, 'git merge -q task');
  expect((await cli(['worktree', 'close', 'task'])).stderr).toMatch(/Modified files:\n +big.bin\n/);
  sh(folder, 'echo one >big.bin; touch -t 200001010000 big.bin');
  await ok(['worktree', 'close', 'task']);
});

it('closes with --force what git left half removed, but not what is locked or holds another worktree', async () => {
  const { main, sh, cli, ok, make } = makeRepository();
  sh(await make('half'), 'rm .git notes.txt; echo >left');
  expect((await cli(['worktree', 'close', 'half'])).stderr).toMatch(/could not be checked:[^]*--force/);
  await ok(['worktree', 'close', 'half', '--force']);
  expect(sh(await make('half'), 'ls')).toBe('notes.txt');
  sh(await make('task'), 'git worktree add -q inner; git worktree unlock .; git worktree lock .');
  const { stderr } = await cli(['worktree', 'close', 'task', '--force', '--yes']);
  expect(stderr).toMatch(/It is locked:[^]*Other worktrees in it:/);
  expect(sh(main, 'git worktree list | wc -l')).toBe('4');
});

it('leaves an empty folder beside the worktrees until the last one goes', async () => {
  const { main, sh, ok, make } = makeRepository();
  await make('a');
  sh(await make('b'), 'mkdir ../.mount-point');
  await ok(['worktree', 'close', 'a']);
  expect(sh(`${main}-worktrees`, 'ls -A')).toBe('.mount-point\nb');
  await ok(['worktree', 'close', 'b']);
  expect(existsSync(`${main}-worktrees`)).toBe(false);
});

it('counts the commits ahead for worktrees that share some, have merged, or have none', async () => {
  const { main, sh, list } = makeRepository();
  const commit = (name) => `git commit -q --allow-empty -m ${name}`;
  const add = (name, from) => `git worktree add -q -b ${name} ../${name} ${from}; cd ../${name}`;
  sh(main, `${add('a', 'main')}; ${commit('a1')}; ${commit('a2')}; ${add('b', 'a~')}; ${commit('b1')}`);
  sh(main, `${add('c', 'b')}; git merge -q --no-edit a; ${add('d', 'main')}; git switch -q --orphan unborn`);
  sh(main, `${add('e', 'main')}; cd "${main}"; ${commit('later')}`);
  const ahead = async () => (await list()).map((one) => one.ahead);
  expect(await ahead()).toEqual([2, 2, 4, null, 0]);
  sh(main, 'git switch -q --orphan empty');
  expect(await ahead()).toEqual([null, null, null, null, null]);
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
