import { existsSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { describeWithDocker, removeContainersOf } from '../support/docker.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { taskProject } from '../support/tasks.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';

function setUp(files = {}) {
  const host = makeHost();
  const project = taskProject(host, { files });
  const cli = (...args) => host.cli(args, { cwd: project.folder });
  const succeeds = async (...args) => {
    const result = await cli(...args);
    expect(result.status, result.stderr).toBe(0);
    return result;
  };
  const refuses = async (reason, ...args) => {
    const { status, stderr } = await cli(...args);
    expect(stderr).toContain(reason);
    expect(status).not.toBe(0);
  };
  const runs = (command) => fixture(host, [{ run: command }], { repeat: true });
  return { host, ...project, cli, succeeds, refuses, runs };
}

describeWithDocker('automation that starts tasks', () => {
  it('has a trigger start from its branch as it is then, and keep that through edits', async () => {
    const { folder, git, commit, until, cli, succeeds, refuses, runs } = setUp();
    const add = ['trigger', 'add', '--cron', '0 0 29 2 *', '--title', 'Nightly'];
    await refuses('has no commit "nowhere"', ...add, '--from', 'nowhere', 'Tidy');
    await refuses('conversation of its own', ...add, '--task', '--conversation', 'shared', 'Tidy');
    await succeeds(...add, '--check', 'false', ...runs('cat README.md; touch made'), 'Tidy');

    const latest = commit({ 'README.md': 'Later\n' });
    git('switch', '--quiet', '--create', 'other');
    commit({ 'README.md': 'Other\n' });
    const edit = async (...args) =>
      JSON.parse((await succeeds('trigger', 'edit', 'Nightly', '--json', ...args)).stdout);
    const kept = { from: 'refs/heads/main', place: 'local', gate: true, attempts: 1 };
    expect((await edit('--model', 'gpt-5')).task).toMatchObject({ ...kept, check: { command: 'false' } });
    expect((await edit('--check', '')).task).toMatchObject({ ...kept, check: null });
    expect((await succeeds('trigger', 'show', 'Nightly')).stdout).toMatch(/Starts +a task from main/);
    const exported = await cli('trigger', 'export');
    expect(exported).toMatchObject({ status: 1, stderr: expect.stringContaining('Left out') });
    expect(JSON.parse(exported.stdout).triggers).toEqual([]);

    await refuses('turned off here', 'trigger', 'run', 'Nightly', '--no-service');
    expect((await succeeds('trigger', 'run', 'Nightly')).stdout).toBe('Started the task tidy.\n');
    const done = await until('tidy', { state: 'ready' });
    expect(done).toMatchObject({ base: latest, branch: 'main', answer: expect.stringContaining('Later'), files: 1 });
    expect(existsSync(`${folder}/made`)).toBe(false);

    await succeeds('trigger', 'disable', 'Nightly');
    expect(await edit('--no-task')).not.toHaveProperty('task');
  });

  it("gives a monitor's task the uncommitted file and the command's variables, and no ignored file", async () => {
    const { host, folder, write, until, refuses } = setUp({ '.gitignore': '*.log\nbuild/\n' });
    write({ 'in box/é.txt': 'Fresh\n', 'in box/:noise.log': '', 'build/out': '' });
    const monitor = ['monitor', '--task', '--watch-template', 'Read {path}', '--watch-debounce', '0.01'];
    await refuses('Git ignores', ...monitor, '--watch-path', 'build');
    await refuses('is not in it', ...monitor, '--watch-path', host.home);
    await refuses('turned off here', ...monitor, '--no-service');

    const steps = [{ run: 'cat "in box"/*; echo $LENT' }, { say: '{{output}} for {{prompt}}' }];
    const { status, stdout, stderr } = await host.cli(
      [...monitor, '--watch-path', 'in box', '--watch-once', '--forward', 'env:LENT', ...fixture(host, steps)],
      { cwd: folder, env: { LENT: 'borrowed' } },
    );
    expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: 'Started the task read-box-é.\n' });
    expect(stderr).toContain('that git ignores start no task');
    const { answer } = await until('read-box-é', { state: 'ready' });
    expect(answer).toMatch(/^Fresh\nborrowed\s+for Read in box\/é\.txt\n/);
    expect(answer).not.toContain('noise');
  });

  it('has the gateway accept a task once, answer at once, and show only its own', async () => {
    const { host, folder, git, commit, until, runs } = setUp();
    onTestFinished(() => removeContainersOf(folder));
    const other = taskProject(host, { name: 'other' });
    const options = ['--check', 'test -e README.md', ...FULL_ACCESS, ...runs('cat README.md')];
    const { post, get } = await startGateway(host, options, { cwd: folder });
    git('switch', '--quiet', '--create', 'next');
    const base = commit({ 'README.md': 'Next\n' });
    git('switch', '--quiet', 'main');

    const keyed = { headers: { 'idempotency-key': 'one' } };
    const order = { prompt: 'Look $(id)', from: 'next' };
    const [first, again] = await Promise.all([post('/tasks', order, keyed), post('/tasks', order, keyed)]);
    expect(first).toMatchObject({ status: 202, body: { name: 'look-id', base, branch: 'next', answer: null } });
    expect(again).toMatchObject({ status: 202, body: { id: first.body.id } });

    for (const [status, code, body, init] of [
      [422, 'idempotency_key_reused', { prompt: 'Else' }, keyed],
      [409, 'name_taken', { prompt: 'Else', name: 'Look-ID' }],
      [400, 'invalid_request', { prompt: 'Else', name: '../x' }],
      [400, 'invalid_request', { prompt: 'Else', from: '--all' }],
      [400, 'invalid_request', { prompt: 'Else', check: 'id' }],
      [400, 'invalid_request', { prompt: 'Else', attempts: 17 }],
      [400, 'invalid_request', { prompt: ' ' }],
      [413, 'request_too_large', { prompt: 'x'.repeat(2 ** 20 + 1) }],
    ])
      expect(await post('/tasks', body, init)).toMatchObject({ status, body: { code } });
    expect(git('for-each-ref').match(/\/start$/gm)).toHaveLength(1);

    await until('look-id', { state: 'ready' });
    const { body } = await get(first.headers.get('location'));
    expect(body).toMatchObject({ state: 'ready', answer: expect.stringContaining('Next'), check: { status: 0 } });
    await other.start('foreign', [{ say: 'Done' }]);
    expect(await get('/tasks/foreign')).toMatchObject({ status: 404, body: { code: 'task_not_found' } });
  });
});
