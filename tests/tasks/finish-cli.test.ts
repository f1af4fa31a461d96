import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Store } from '../../lib/store/database.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { machineOf, taskProject } from '../support/tasks.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';

describeWithDocker('finishing a task', () => {
  test('it is read, pushed, opened in a worktree, brought up to date and merged', async () => {
    const host = makeHost();
    const { folder, git, commit, task, must, start } = taskProject(host);
    git('init', '--quiet', '--bare', '../forge');
    git('remote', 'add', 'origin', '../forge');
    const work = String.raw`echo Task > README.md; printf 'a\0b\033[8m hidden\r\n' > .envrc; printf '\0' > a.png`;
    const commits = `git cat-file --batch-all-objects --batch-check | awk '$2 == "commit" { print $1 }'`;
    const later = `$(${commits} | git log --no-walk --stdin --grep=Later --format=%H)`;
    const resolve = `git add -A; git commit -qm Own; git merge ${later}; echo Both > README.md; git commit -qam Both`;
    await start('job', [{ run: `if [ -e .envrc ]; then ${resolve}; else ${work}; fi` }]);
    await must('wait', 'job');

    const { stdout, stderr } = await must('diff', 'job');
    expect(stderr).toContain('.envrc: used by your shell');
    git('apply', '--index', host.write({ 'job.patch': stdout }));
    expect(git('write-tree')).toBe(git('rev-parse', `${git('for-each-ref', '--format=%(refname)', '**/work')}^{tree}`));
    git('reset', '--quiet', '--hard');
    const terminal = openTerminal(host, { cwd: folder, env: { GIT_PAGER: 'sed s/^/paged:/' } });
    terminal.start('task', 'diff', 'job');
    expect(await terminal.status()).toBe(0);
    expect(terminal.screen()).toContain(String.raw`paged:+a\u{0}b\u{1b}[8m hidden␍`);
    expect(terminal.screen()).toContain('paged:Binary files /dev/null and b/a.png differ');

    commit({ 'README.md': 'Mine\n' }, 'Later');
    expect(await task(['merge', 'job'])).toMatchObject({ status: 1, stderr: expect.stringMatching(/task update job/) });
    const worktree = (await must('merge', 'job', '--worktree')).stdout.trim();
    expect(readFileSync(`${worktree}/README.md`, 'utf8')).toBe('Task\n');
    await must('update', 'job');
    await must('wait', 'job');
    expect(git('ls-remote', 'origin')).toBe('');
    host.write({ 'bin/gh': '#!/bin/sh\necho https://example.com/pull/1' }, 0o755);
    expect((await must('push', 'job', '--pr')).stdout).toBe('https://example.com/pull/1\n');
    await must('merge', 'job');
    expect(git('ls-remote', 'origin')).toBe(`${git('rev-parse', 'HEAD')}\trefs/heads/task/job`);
    expect([git('show', 'HEAD:README.md'), git('status', '-s'), git('fsck', '--no-dangling')]).toEqual([
      'Both',
      '',
      '',
    ]);
  });

  test('discarded, it is restored in a new container, and forgotten after 14 days', async () => {
    const host = makeHost();
    const { git, write, task, must, start, show } = taskProject(host);
    write({ 'draft.txt': 'draft\n' });
    await start('job', [{ run: 'echo turn >> draft.txt; rm -r .git </dev/null' }], '--uncommitted');
    await must('wait', 'job');
    const { id } = await show('job');
    const discard = async () => {
      await must('discard', 'job');
      await expect.poll(() => Object.values(machineOf(id)).flat(), PATIENCE).toEqual([]);
    };
    await discard();
    expect((await task(['merge', 'job'])).stderr).toContain('task restore job');
    await must('restore', 'job');
    await must('reply', 'job', 'More');
    await must('wait', 'job');
    expect(git('show', `${(await show('job')).work}:draft.txt`)).toBe('draft\nturn\nturn');
    await discard();

    host.enter();
    const store = new Store();
    store.run('UPDATE tasks SET closedAt = closedAt - 15 * 86400000');
    store.close();
    await host.cli(['service', 'start']);
    await expect.poll(async () => (await must('list', '--all', '--json')).stdout.trim(), PATIENCE).toBe('[]');
    expect(git('for-each-ref', 'refs/codex-devpod')).toBe('');
  });
});
