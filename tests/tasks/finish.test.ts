import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sendCommit } from '../../lib/git/copy/send.ts';
import { copyRef } from '../../lib/git/copy/source.ts';
import { runsOnHostText } from '../../lib/tasks/finish/changes.ts';
import { takeWork } from '../../lib/tasks/finish/merge.ts';
import { openPullRequest, pushWork } from '../../lib/tasks/finish/push.ts';
import { copyProject, SUBMODULES } from './copy-project.ts';

const take = ({ task, source }, way) => takeWork(task, source.checkout, way);

test('merge keeps the commits, with a merge commit only where one is needed, and apply stages', async () => {
  const { sh, start } = copyProject();
  const [first, second, third] = [await start(), await start(), await start()];
  const { work } = await first.turn('sed -i s/1/one/ a.txt; save One');
  await second.turn('sed -i s/9/nine/ a.txt; save Nine; echo b > b.txt');
  await third.turn('sed -i s/5/five/ a.txt; save; git rm -q .gitignore');
  await take(first, 'merge');
  expect(sh('git rev-parse main')).toBe(work);
  await take(second, 'merge');
  expect(sh('git log --topo-order --format=%s')).toBe('Merge the task job\nDo it\nNine\nOne\nBegin');
  expect(await take(second, 'merge')).toEqual([]);
  const head = sh('git rev-parse HEAD');
  await take(third, 'apply');
  expect(sh('git rev-parse HEAD; git status -s; xargs < a.txt')).toBe(
    `${head}\nD  .gitignore\nM  a.txt\none 2 3 4 five 6 7 8 nine`,
  );
});

test('a task from another branch is merged only on request, and applied without that branch', async () => {
  const { sh, start } = copyProject('git checkout -qb side; echo s > side.txt; save; git checkout -q main');
  const copy = await start({ from: 'side' });
  await copy.turn('echo b > b.txt');
  await expect(take(copy, 'merge')).rejects.toMatchObject({ code: 'not-confirmed' });
  await take(copy, 'apply');
  expect(sh('git status -s')).toBe('A  b.txt');
});

test.each([
  ['a conflict', 'echo x > a.txt', 'echo y > a.txt; save', /conflicts.*a\.txt/],
  ['a dirty checkout', 'echo b > b.txt', 'echo y > a.txt', /uncommitted.*a\.txt/],
  ['an ignored file', 'echo x > .env; git add -f .env', 'echo key > .env', /overwrite.*\.env/],
  ['an ignored file where a folder comes', 'mkdir .env; echo x > .env/f; git add -f .env', 'echo key > .env', /\.env/],
  ['an ignored file in a folder that goes', 'rm -r dir; ln -s .. dir', 'echo key > dir/.env', /overwrite.*dir/],
  ['an ignored file in another case', 'git mv .ENV .env', 'echo key > .env', /overwrite.*\.env/],
])('%s stops merge and apply, which change nothing', async (_, work, own, message) => {
  const { sh, start, state } = copyProject('mkdir dir; echo f > dir/f; echo x > .ENV; save');
  const copy = await start();
  await copy.turn(`echo other > other.txt; ${work}`);
  sh(own);
  const before = state();
  for (const way of ['merge', 'apply']) await expect(take(copy, way)).rejects.toThrow(message);
  expect(state()).toBe(before);
});

test("an update keeps the user's later commit of a submodule, and a file cannot replace a submodule", async () => {
  const { sh, start } = copyProject(SUBMODULES);
  const copy = await start();
  await copy.turn('echo b > b.txt; save');
  const next = sh(`(cd 'lib dir'; echo later > l.txt; save); save; git rev-parse HEAD`);
  sh(`git update-ref ${copyRef(copy.task.id, 'next')} ${next}`);
  await sendCommit(copy.source, copy.site, next);
  const { base, work } = await copy.turn(`git merge -q --no-edit ${next}`);
  expect([base, sh(`git diff --name-only ${base} ${work}`)]).toEqual([next, 'b.txt']);
  await copy.turn(`rm -rf 'lib dir'; echo file > 'lib dir'`);
  await expect(take(copy, 'merge')).rejects.toThrow(/overwrite.*lib dir/);
});

test('files that would run on the host are pointed out', async () => {
  const { start } = copyProject('git config core.hooksPath "$PWD/crochets é"');
  const copy = await start();
  await copy.turn('echo text > notes.md');
  expect(await runsOnHostText(copy.task)).toBeUndefined();
  await copy.turn(
    `mkdir 'crochets é'; touch 'crochets é/pre-commit' .envrc "$(printf 'r\\033un')"; chmod +x r*un; ln -s / up`,
  );
  expect((await runsOnHostText(copy.task)).split('\n  ').slice(1)).toEqual([
    '.envrc: used by your shell, in that folder',
    "crochets é/pre-commit: used by git's hooks",
    'r\\u{1b}un: a new program',
    'up: a symbolic link, which may lead out of the project',
  ]);
});

test("push replaces its own earlier push, and never another's commit", async () => {
  const { folder, sh, start } = copyProject(
    'git init -q --bare ../forge; git remote add forge ../forge; git tag -am v v',
  );
  const copy = await start();
  const push = async (wanted = {}) => (copy.task.progress.pushed = await pushWork(copy.task, folder, wanted));
  await copy.turn('echo 1 > b.txt');
  expect(sh('git ls-remote forge')).toBe('');
  await push();
  const { work } = await copy.turn('echo 2 > b.txt');
  await push();
  expect(sh('git ls-remote forge')).toBe(`${work}\trefs/heads/task/job`);
  const other = sh(`git commit-tree -p ${work} -m Other ${work}^{tree}`);
  sh(`git push -q forge ${other}:task/job`);
  await copy.turn('echo 3 > b.txt');
  await expect(push()).rejects.toThrow('Cannot push job');
  await expect(push({ remote: '--mirror' })).rejects.toThrow('no remote');
  await expect(push({ branch: 'a:b' })).rejects.toThrow('cannot name a branch');
  expect(sh('git ls-remote forge')).toBe(`${other}\trefs/heads/task/job`);
});

// The options, and the address on stdout, are those of https://cli.github.com/manual/gh_pr_create.
test("a pull request names the branch, with its owner if that may be a fork's", async () => {
  const { host, folder, sh, start } = copyProject('git remote add origin git@example.com:me/app.git');
  const gh = `#!/bin/sh\nprintf '%s\\0' "$@" > "$HOME/gh"; echo https://example.com/org/app/pull/1`;
  host.write({ 'bin/gh': gh }, 0o755);
  const { task } = await start();
  const open = () => openPullRequest(task, folder, { remote: 'origin', branch: 'task/job' }, '--web\n$(id)');
  const given = () => readFileSync(`${host.home}/gh`, 'utf8').split('\0').slice(0, -1);
  expect(await open()).toBe('https://example.com/org/app/pull/1');
  expect(given()).toEqual(['pr', 'create', '--head=task/job', '--base=main', '--title=Do it', '--body=--web\n$(id)']);
  sh('git remote add upstream https://example.com/org/app');
  await open();
  expect(given()).toContain('--head=me:task/job');
  host.write({ 'bin/gh': '#!/bin/sh\necho "To get started, run: gh auth login" >&2; exit 4' });
  await expect(open()).rejects.toThrow(/is pushed, but.*gh auth login/);
});
