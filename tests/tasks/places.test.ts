import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installDevpod } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { sshPlace } from '../support/ssh-place.ts';
import { machineOf, taskProject } from '../support/tasks.ts';
import { openTerminal } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';

const SECRET = 'not-for-that-machine';
const GENEROUS_CONFIG = `ForwardAgent yes\nSendEnv DEPLOY_*\nSetEnv FIXED_TOKEN=${SECRET}`;
const LARGE_FILE_BYTES = 2 ** 21;
const SOON = { timeout: 60_000, interval: 500 };
const NOTHING = { running: [], containers: [], volumes: [], networks: [] };

/** A user with a secret variable and a running SSH agent. */
async function hostWithSecrets() {
  const host = makeHost({ DEPLOY_TOKEN: SECRET });
  const socket = `${host.root}/agent.sock`;
  const agent = spawn('ssh-agent', ['-D', '-a', socket], { stdio: 'ignore' });
  onTestFinished(() => void agent.kill());
  await vi.waitFor(() => expect(existsSync(socket)).toBe(true), SOON);
  Object.assign(host.env, { SSH_AUTH_SOCK: socket });
  return host;
}

function expectNoSecret(variables) {
  expect(variables).toContain('HOME=');
  expect(variables).not.toContain(SECRET);
  expect(variables).not.toContain('SSH_AUTH_SOCK');
}

describeWithDocker('a task in another place', () => {
  test('runs in the gated devcontainer of an SSH host, and survives a cut link', async () => {
    const host = await hostWithSecrets();
    const box = await sshPlace(host, { hasDocker: true, config: GENEROUS_CONFIG });
    const project = taskProject(host, { files: { 'large.bin': randomBytes(LARGE_FILE_BYTES) } });
    const { must, start, until, git } = project;
    const answer = async (name) => (await must('wait', name, '--timeout', '100s')).stdout;

    await start('first', [{ run: 'echo turn >>turns; id -un; pwd; ls /sys/class/net; env' }], '--on', 'ssh://box');
    const said = await answer('first');
    expect(said).toContain('dev\n/workspaces/my app\nlo\n');
    expectNoSecret(said);
    const first = await until('first', { state: 'ready', place: 'ssh://box' });
    const [{ Mounts }] = JSON.parse(docker('inspect', ...machineOf(first.id).containers));
    expect(Mounts.filter(({ Type }) => Type !== 'volume')).toEqual([]);
    expect(Mounts).toContainEqual(expect.objectContaining({ Name: 'codex-devpod-codex-v1', RW: false }));
    expect(box.sentBytes()).toBeGreaterThan(LARGE_FILE_BYTES);

    await vi.waitFor(() => expect(machineOf(first.id).running).toEqual([]), SOON);
    await must('reply', 'first', 'Once more');
    await answer('first');
    await must('merge', 'first');
    expect(git('show', 'HEAD:turns')).toBe('turn\nturn');

    const sentBefore = box.sentBytes();
    const waitForGo = 'echo before >cut; touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.1; done';
    const reachOut = { run: 'git ls-remote https://forge.test/app', status: 'any' };
    await host.run('docker', ['context', 'create', 'far', '--docker', 'host=ssh://box']);
    await start('second', [reachOut, { run: `${waitForGo}; cat turns >>cut` }], '--on', 'context:far');
    const { id, question } = await until('second', { state: 'needs-you' });
    expect(JSON.stringify(question)).toContain('forge.test');
    await must('deny', 'second');
    const inSecond = (...command) => docker('exec', `codex-devpod-task-${id}`, ...command);
    await vi.waitFor(() => inSecond('test', '-e', '/tmp/waiting'), { ...SOON, interval: 1000 });
    expect(box.sentBytes() - sentBefore).toBeLessThan(LARGE_FILE_BYTES / 2);
    box.link.cut();
    inSecond('touch', '/tmp/go');
    const unreachable = await project.task(['new', '--on', 'ssh://box', 'Go']);
    expect(unreachable.stderr).toContain('Cannot connect to box.');
    box.link.restore();
    await answer('second');
    expect((await must('diff', 'second')).stdout).toContain('+before\n+turn\n+turn\n');

    await must('discard', 'second');
    await vi.waitFor(() => expect([first.id, id].map(machineOf)).toEqual([NOTHING, NOTHING]), SOON);
    expectNoSecret(box.arrived());
  });

  test('runs in an account only with consent, and leaves no copy there', async () => {
    const host = await hostWithSecrets();
    const box = await sshPlace(host, { image: await imageWithCodex(IMAGES.debian), config: GENEROUS_CONFIG });
    const project = taskProject(host, { files: { 'large.bin': randomBytes(LARGE_FILE_BYTES) } });
    const { must, start, task, git } = project;
    const answer = async (name) => (await must('wait', name, '--timeout', '100s')).stdout;

    const refused = await task(['new', '--on', 'ssh://box/', 'Go']);
    expect(refused.stderr).toMatch(/gate cannot hold a task on ssh:\/\/box[^]*--network default/);
    const closed = await task(['new', '--on', 'ssh://box/etc/tasks', '--network', 'default', 'Go']);
    expect(closed.stderr).toContain('cannot make folders in /etc/tasks.');
    expect(git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');

    const steps = [{ run: 'echo turn >>turns; pwd; env' }];
    const place = ['--on', 'ssh://box/~/my project', ...FULL_ACCESS];
    const terminal = openTerminal(host, { cwd: project.folder });
    terminal.start('task', 'new', '--name', 'first', ...fixture(host, steps, { repeat: true }), ...place, 'Go');
    await terminal.waitFor('all the same');
    terminal.type('y\n');
    await terminal.waitFor('It starts');
    const said = await answer('first');
    expect(said).toMatch(/^\/home\/dev\/my project\/codex-devpod-task-\w+\/my app$/m);
    await must('reply', 'first', 'Once more');
    await answer('first');
    await must('merge', 'first');
    expect(git('show', 'HEAD:turns')).toBe('turn\nturn');

    // The answer is remembered.
    const sentBefore = box.sentBytes();
    await start('second', steps, ...place);
    await answer('second');
    expect(sentBefore).toBeGreaterThan(LARGE_FILE_BYTES);
    expect(box.sentBytes() - sentBefore).toBeLessThan(LARGE_FILE_BYTES / 2);
    await must('discard', 'second');
    await vi.waitFor(() => expect(box.sh(`ls -A '${box.directory}'`)).toMatch(/^codex-devpod-git-\w+$/), SOON);
    expectNoSecret(said + box.arrived());
  });

  test('runs in a DevPod workspace that mounts nothing, and is deleted in the end', async () => {
    const host = await hostWithSecrets();
    const devpod = installDevpod(host);
    const config = {
      image: await imageWithCodex(IMAGES.debian),
      containerEnv: { PROJECT: '${containerWorkspaceFolder}' },
      mounts: [`type=bind,source=${host.home},target=/host`],
      postCreateCommand: 'cp README.md set-up',
    };
    const { must, start, git } = taskProject(host, { config });
    const answer = async () => (await must('wait', 'pod', '--timeout', '100s')).stdout;
    const inspect = () => JSON.parse(docker('inspect', ...devpod.containers()))[0];

    const steps = [{ run: 'echo turn >>turns; id -un; pwd; cat set-up; env' }];
    await start('pod', steps, '--on', 'devpod:docker', '--network', 'default', '--yes');
    const said = await answer();
    expect(said).toContain('dev\n/workspaces/my app\nHello\n');
    expect(said).toContain('PROJECT=/workspaces/my app\n');
    expect(inspect().Mounts.filter(({ Type }) => Type !== 'tmpfs')).toEqual([]);

    await vi.waitFor(() => expect(inspect().State.Running).toBe(false), SOON);
    await must('reply', 'pod', 'Once more');
    await answer();
    await must('merge', 'pod');
    expect(git('show', 'HEAD:turns')).toBe('turn\nturn');
    await vi.waitFor(() => expect(readdirSync(`${devpod.home}/contexts/default/workspaces`)).toEqual([]), SOON);
    expect(devpod.containers()).toEqual([]);
    expectNoSecret(said + JSON.stringify(devpod.calls()));
  });

  test('does not run on DevPod in an image that mounts a folder of the host', async () => {
    const host = makeHost();
    const image = `codex-devpod-test:mounts-${randomBytes(4).toString('hex')}`;
    // Clean-up runs in reverse, so the image goes after its container.
    onTestFinished(() => void docker('rmi', image));
    installDevpod(host);
    const metadata = JSON.stringify([{ mounts: [`type=bind,source=${host.home},target=/host`] }]);
    const label = `LABEL devcontainer.metadata=${JSON.stringify(metadata)}`;
    docker('commit', '--change', label, startContainer(IMAGES.debian, '--network', 'none'), image);
    const { start, until } = taskProject(host, { config: { image } });

    await start('pod', [{ say: 'Hello' }], '--on', 'devpod:docker', '--network', 'default', '--yes');
    const { error } = await until('pod', { state: 'failed' });
    expect(error).toContain(`The image or a Feature mounts ${host.home}`);
  });

  test('names a place that it cannot reach, and leaves no task and no ref', async () => {
    const host = makeHost();
    const { task, must, git } = taskProject(host);
    const problems = {
      [`unix://${host.root}/none.sock`]: 'is not running at unix://',
      'context:none': 'There is no Docker context named none.',
      'devpod:none': 'DevPod is not installed.',
      box: '--on cannot be "box".',
    };
    for (const [place, problem] of Object.entries(problems)) {
      const { status, stderr } = await task(['new', '--on', place, 'Go']);
      expect(stderr).toContain(problem);
      expect(status).not.toBe(0);
    }
    expect(JSON.parse((await must('list', '--all', '--json')).stdout)).toEqual([]);
    expect(git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  });
});
