import { readFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { HELPER_LABEL } from '../../lib/engines/engine.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { machineOf, taskProject } from '../support/tasks.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture } from '../support/turns.ts';

const NOTHING = { running: [], containers: [], volumes: [], networks: [] };
const WAITS = { yield_time_ms: 30_000 };
const QUESTION = { id: 'colour', header: 'Colour', question: 'Which colour?' };
const OPTIONS = ['Red', 'Blue'].map((label) => ({ label, description: label }));
const ASK = { call: 'request_user_input', arguments: { questions: [{ ...QUESTION, options: OPTIONS }] } };

const COMPOSE = `services:
  app:
    image: ${IMAGES.debian}
    command: sleep infinity
    init: true
    volumes: ["..:/srv/shop", "../../outside:/outside"]
    ports: ["18080:8080"]
  db:
    image: ${IMAGES.busybox}
    container_name: the-one-db
    init: true
    command: httpd -f -p 5432 -h /seed
    volumes: ["../seed:/seed:ro"]
`;
const FROM_DB = `bash -c 'exec 3<>/dev/tcp/db/5432; printf "GET /rows HTTP/1.0\\r\\n\\r\\n" >&3; tail -n 1 <&3'`;

describeWithDocker('tasks', () => {
  it('outlive the terminal, each with its own Compose services, and are answered, merged, applied and discarded', async () => {
    const host = makeHost({ MADE_UP_SECRET: 'walrus-41' });
    const config = { dockerComposeFile: 'compose.yaml', service: 'app', workspaceFolder: '/srv/shop' };
    const files = { '.devcontainer/compose.yaml': COMPOSE, 'seed/rows': 'three rows\n', '.gitignore': '.env\n' };
    const { folder, git, write, task, must, until } = taskProject(host, { config, files });
    host.write({ 'outside/key': 'walrus-41' });
    write({ '.env': 'walrus-41', 'draft.txt': 'not committed' });
    const looks = {
      run: `pwd; id -un; ${FROM_DB}; env; ls -A . /outside; cat .env /outside/key; :`,
      expect: ['/srv/shop\ndev\nthree rows'],
      reject: ['walrus', 'draft.txt'],
    };
    const steps = {
      paint: [{ ...ASK, expect: 'Green' }, { run: 'echo green >colour' }, { say: 'Painted' }],
      fix: [
        looks,
        { run: 'echo one >one && git add one && git commit -qm "Add one" && echo two >two' },
        { say: 'Fixed' },
      ],
      tidy: [{ run: 'git rm -q README.md' }, { say: 'Tidied' }],
    };
    const terminal = openTerminal(host, { cwd: folder });
    const lines = Object.entries(steps).map(
      ([name, own]) =>
        `codex-devpod task new --parallel 2 --model plain ${fixture(host, own).join(' ')} "${name} it" -- --enable default_mode_request_user_input`,
    );
    terminal.enter(lines.join(' && '));
    expect(await terminal.status()).toBe(0);
    expect(terminal.screen()).toMatch(/^paint-it$[^]*uncommitted work stays behind[^]*^tidy-it$/m);
    terminal.tmux('kill-server');

    expect((await must('wait', 'fix-it', 'TIDY-IT')).stderr).toContain('fix-it is ready');
    await until('paint-it', { state: 'needs-you' });
    expect((await must('list')).stdout).toMatch(
      /^Needs you\n {2}paint-it .* local +Which colour\?.*\nReady\n {2}fix-it .* \+2 -0 +Fixed\n {2}tidy-it .* \+0 -1 +Tidied\n$/,
    );
    expect(await task(['merge', 'paint-it'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('still at work'),
    });
    await must('reply', 'paint-it', 'Green');
    expect((await must('wait', 'paint-it')).stdout).toBe('Painted\n');
    const ids = JSON.parse((await must('list', '--json')).stdout).map(({ id }) => id);
    await expect.poll(() => ids.flatMap((id) => machineOf(id).running), PATIENCE).toEqual([]);
    expect(git('status', '--porcelain')).toBe('?? draft.txt');

    await must('merge', 'fix-it');
    expect(git('log', '--format=%s')).toBe('fix it\nAdd one\nBegin');
    await must('apply', 'paint-it');
    await must('discard', 'tidy-it');
    expect(git('status', '--porcelain')).toBe('A  colour\n?? draft.txt');
    expect((await must('list', '--all')).stdout).toMatch(
      /^Merged\n {2}fix-it.*\nApplied\n {2}paint-it.*\nDiscarded\n {2}tidy-it/,
    );
    await expect.poll(() => ids.map(machineOf), PATIENCE).toEqual([NOTHING, NOTHING, NOTHING]);
    expect(git('branch', '--format=%(refname:short)')).toBe('main');
  });

  it('take along, when they are discarded, the helper containers whose start was cut off', async () => {
    const { start, must, show } = taskProject(makeHost());
    await start('cut', [{ run: 'true' }]);
    await must('wait', 'cut');
    const { id } = await show('cut');
    const container = docker('inspect', '--format={{.Id}}', `codex-devpod-task-${id}`);
    const helpers = [id, container].map((one) =>
      docker('create', `--label=${HELPER_LABEL}=${one}`, IMAGES.busybox, 'true'),
    );
    await must('discard', 'cut');
    const left = () => helpers.filter((helper) => docker('ps', '--all', '--quiet', `--filter=id=${helper}`));
    await expect.poll(left, PATIENCE).toEqual([]);
  });

  it('go on after the container is killed while it starts', async () => {
    const { start, must, show } = taskProject(makeHost());
    await start('early', [{ run: 'echo went on' }]);
    const { id } = await show('early');
    await expect.poll(() => machineOf(id).running, { ...PATIENCE, interval: 10 }).not.toEqual([]);
    docker('kill', `codex-devpod-task-${id}`);
    expect((await must('wait', 'early')).stdout).toContain('went on');
  });

  it('go on after the container is killed during its set-up', async () => {
    const { start, must, show } = taskProject(makeHost(), {
      config: { postCreateCommand: 'touch /tmp/setting-up; sleep 5' },
    });
    await start('early', [{ run: 'echo went on' }]);
    const machine = `codex-devpod-task-${(await show('early')).id}`;
    await vi.waitFor(() => docker('exec', machine, 'ls', '/tmp/setting-up'), PATIENCE);
    docker('kill', machine);
    expect((await must('wait', 'early')).stdout).toContain('went on');
  });

  it('go on after the service or the container is killed, with all that earlier turns did', async () => {
    const host = makeHost();
    const { start, must, until, folder } = taskProject(host);
    const turn = 'echo turn >>turns; touch /tmp/began; [ ! -e hold ] || sleep 60; touch hold';
    await start('tough', [{ run: turn, arguments: WAITS }, { say: 'Done' }]);
    await must('wait', 'tough');
    const { id } = await until('tough', { state: 'ready', added: 1 });
    const inside = (script) =>
      docker('exec', '--user=dev', '--workdir=/workspaces/my app', machineOf(id).running[0], 'sh', '-c', script);
    const turnBegins = async () => {
      await expect.poll(() => inside('pgrep -fx "sleep 60" && rm /tmp/began'), PATIENCE).toBeTruthy();
    };
    await expect.poll(() => machineOf(id).running, PATIENCE).toEqual([]);
    docker('rm', ...machineOf(id).containers);

    await must('reply', 'tough', 'Again');
    await turnBegins();
    docker('rm', '--force', ...machineOf(id).containers);
    await turnBegins();
    process.kill(host.services()[0].pid, 'SIGKILL');
    await expect.poll(() => host.services()).toEqual([]);
    await must('list');
    await turnBegins();
    await expect.poll(() => inside('pgrep -cfx "sleep 60"'), PATIENCE).toBe('1');
    inside('pkill -fx "sleep 60"');
    await must('wait', 'tough');

    expect((await must('log', 'tough')).stdout).toMatch(/You +Again[^]*Your turn was interrupted/);
    await must('merge', 'tough');
    // The removed container took the line of one unfinished turn with it.
    expect(readFileSync(`${folder}/turns`, 'utf8')).toBe('turn\n'.repeat(3));
  });

  it('hand a failed check back a stated number of times, and set their attempts side by side', async () => {
    const host = makeHost();
    const { start, task, must, show } = taskProject(host);
    const steps = [{ run: 'echo try >>tries; git branch --show-current >branch' }, { say: 'Tried' }];
    const check = 'grep -q 1 branch && [ "$(wc -l <tries)" = 2 ] || { echo not yet; exit 3; }';
    expect(await start('best', steps, '--attempts', '2', '--check', check, '--check-retries', '1')).toBe('best');
    await must('wait', 'best');
    expect((await must('show', 'best')).stdout).toMatch(
      /best-1 +ready +passed +2 +\+3 -0 +Tried\nbest-2 +failed +failed \(3\) +2 +\+3 -0/,
    );
    expect((await task(['wait', 'best-2'])).status).toBe(1);
    expect(await show('best-2')).toMatchObject({ checkOutput: 'not yet\n', commands: [{ status: 0 }, { status: 0 }] });
    expect((await must('log', 'best-1')).stdout).toMatch(
      /Checked[^]*You +The check .* failed with status 3[^]*not yet/,
    );
    expect(await task(['merge', 'best'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('best-1, best-2'),
    });
  });

  it('open in the TUI, at work or at rest, and keep what is done there, in a managed container too', async () => {
    const host = makeHost();
    const { start, task, must, until, folder } = taskProject(host, { config: null });
    const steps = [
      { run: 'echo turn >>turns; until [ -e go ]; do sleep 0.1; done', arguments: WAITS },
      { say: 'Heard: {{prompt}}' },
    ];
    await start('chat', steps, '--image', IMAGES.debian);
    const { id } = await until('chat', { lastLine: expect.stringContaining('echo turn') });
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start('resume', 'chat');
    await terminal.waitFor('Working');
    docker('exec', machineOf(id).running[0], 'touch', 'go');
    await terminal.waitFor('Heard: Do chat');
    await until('chat', { state: 'ready' });
    expect((await task(['merge', 'chat'])).stderr).toContain('is open in the TUI');
    expect(await terminal.quit()).toBe(0);
    await expect.poll(() => machineOf(id).running, PATIENCE).toEqual([]);

    terminal.start('resume', 'chat');
    await terminal.waitFor('Heard: Do chat');
    await terminal.say('One more thing');
    await terminal.waitFor('Heard: One more thing');
    expect(await terminal.quit()).toBe(0);
    await until('chat', { state: 'ready', added: 2, answer: 'Heard: One more thing' });
    await must('merge', 'chat');
  });

  it('refuse bad input and leave nothing behind, and say why one cannot start', async () => {
    const host = makeHost();
    const { task, must, git, start, show } = taskProject(host, {
      config: { postCreateCommand: 'echo no such tool >&2; exit 7' },
    });
    const refusals = [
      [['new', '--name', '../up', 'Go'], 2, 'cannot name a task'],
      [['new', ' '], 2, 'needs a prompt'],
      [['new', '--from', 'nowhere', 'Go'], 1, 'has no commit "nowhere"'],
      [['new', '--on', 'mars', 'Go'], 2, '--on cannot be "mars"'],
      [['new', '--on', `unix://${host.root}/none.sock`, 'Go'], 1, 'is not running'],
      [['new', '--no-service', 'Go'], 2, 'runs in the service'],
      [['show', 'none'], 1, 'There is no task "none"'],
    ];
    for (const [args, status, text] of refusals)
      expect(await task(args)).toMatchObject({ status, stderr: expect.stringContaining(text) });
    expect((await task(['new', 'Go'], { cwd: host.home })).stderr).toContain('is in no git repository');
    expect([(await must('list', '--json')).stdout, git('for-each-ref', 'refs/codex-devpod')]).toEqual(['[]\n', '']);

    await start('broken', [{ say: 'Never' }]);
    expect((await task(['new', '--name', 'Broken', 'Go'])).stderr).toContain('There is a task named broken already');
    expect(await task(['wait', 'broken'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('no such tool'),
    });
    expect(machineOf((await show('broken')).id)).toEqual(NOTHING);
  });
});
