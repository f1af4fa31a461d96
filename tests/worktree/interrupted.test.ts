import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { makeRepository } from './setup.ts';

/** Kills the CLI just before its Nth rename. It renames to move each part, and to save each stage. */
const KILLER = `const fs = require('node:fs');
const { renameSync } = fs;
let left = Number(process.env.KILL_AT);
fs.renameSync = (from, to) => {
  if (/closed-v1|worktrees/.test(from + to) && --left === 0) process.kill(process.pid, 'SIGKILL');
  renameSync(from, to);
};`;
const SHOW = 'git status --porcelain; git log --format=%s; git config "branch.$(git branch --show-current).remote"';

async function withWork() {
  const repository = makeRepository();
  const { host, sh, cli, make, write, state, ownGitOf } = repository;
  const folder = await make('task');
  sh(folder, 'git commit -qm Second --allow-empty; git config branch.task.remote .; echo >staged; git add staged');
  write(ownGitOf('task'), { mark: 'first' });
  const NODE_OPTIONS = `--require ${host.write({ 'killer.cjs': KILLER })}`;
  return {
    ...repository,
    folder,
    work: sh(folder, SHOW),
    markOf: (name) => readFileSync(`${ownGitOf(name)}/mark`, 'utf8'),
    /** False if the command ended before that step. */
    async isKilledAt(step, args) {
      const { signal, status, stderr } = await cli(args, { env: { NODE_OPTIONS, KILL_AT: String(step) } });
      if (!signal) expect(status, stderr).toBe(0);
      // The dead process's lock would go stale only after ten seconds.
      rmSync(`${state}/locks`, { recursive: true, force: true });
      return signal === 'SIGKILL';
    },
  };
}

it('finishes a close that was killed at any step, or says that it never began', async () => {
  const { main, folder, work, sh, ok, markOf, ownGitOf, isKilledAt } = await withWork();
  const commands = [['worktree', 'list'], ['clean'], ['worktree', 'close', 'task'], ['worktree', 'restore']];
  let step = 1;
  for (; await isKilledAt(step, ['worktree', 'close', 'task', '--force']); step++) {
    if (existsSync(folder)) {
      expect((await ok(['worktree', 'list'])).stderr).toMatch(step === 1 ? /^$/ : /that worktree is still open/);
    } else {
      expect((await ok(commands[step % commands.length])).stderr).toContain('Finished closing task.');
      expect(sh(main, 'git branch; git worktree list | wc -l; grep -c task .git/config || :')).toBe('* main\n1\n0');
      expect(existsSync(ownGitOf('task'))).toBe(false);
      sh(main, 'git gc -q --prune=now');
      await ok(['worktree', 'restore', 'task']);
    }
    expect([sh(folder, SHOW), markOf('task')]).toEqual([work, 'first']);
  }
  expect(step).toBeGreaterThan(6);
});

it('opens the name afresh after a close that was killed half-way', async () => {
  const { sh, make, closed, ownGitOf, isKilledAt } = await withWork();
  expect(await isKilledAt(3, ['worktree', 'close', 'task', '--force'])).toBe(true);
  expect(sh(await make('task'), 'git status --porcelain; git log --format=%s')).toBe('First');
  expect(existsSync(ownGitOf('task'))).toBe(false);
  expect(await closed()).toMatchObject([{ name: 'task', unfinished: false }]);
});

it('finishes a restore under another name that was killed at any step', async () => {
  for (let step = 1, isKilled = true; isKilled; step++) {
    const { work, sh, ok, make, closed, folderOf, markOf, isKilledAt } = await withWork();
    await ok(['worktree', 'close', 'task', '--force']);
    await make('task');
    isKilled = await isKilledAt(step, ['worktree', 'restore', 'task']);
    if (isKilled) await ok(['worktree', 'restore', 'task']);
    else expect(step).toBeGreaterThan(5);
    expect([sh(folderOf('task-restored'), SHOW), markOf('task-restored'), await closed()]).toEqual([work, 'first', []]);
  }
});

it('says that a close could not be finished, keeps all of it, and goes on once it can', async () => {
  const { main, sh, ok, cli, closed, isKilledAt } = await withWork();
  await isKilledAt(3, ['worktree', 'close', 'task', '--force']);
  sh(main, 'touch .git/refs/heads/task.lock');
  expect(await cli(['worktree', 'close', 'task'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Could not finish closing'),
  });
  expect((await ok(['clean', '--yes'])).stdout).toContain('closing it is not finished');
  sh(main, 'rm .git/refs/heads/task.lock');
  expect(await closed()).toMatchObject([{ unfinished: false }]);
  expect(sh(main, 'git branch')).toBe('* main');
});
