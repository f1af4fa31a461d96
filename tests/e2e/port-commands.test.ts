import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { askEveryService } from '../../lib/control/connect.ts';
import { describeWithDocker, docker, IMAGES, removeContainersOf } from '../support/docker.ts';
import { exchange, freePort, holdShell, isFree, perlServer, RUNTIMES, takePort } from '../support/forwarding.ts';
import { makeHost } from '../support/host.ts';
import { listenersOf } from '../support/processes.ts';
import { servicesOf } from '../support/service.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, devcontainerProject, fixture, FULL_ACCESS } from '../support/turns.ts';

const OFFLINE = { runArgs: ['--network=none'] };
const UNTIL_DONE = 'until [ -e done ]; do sleep 0.1; done';

const listed = async (host, ...args) => JSON.parse((await host.cli(['ports', '--json', ...args])).stdout);
const answerOn = async (port) => String(await exchange(port).catch(() => 'closed'));
const stderrOf = ({ output }) => expect.poll(() => output.stderr, PATIENCE);
const offersIn = (stderr) => [...stderr.matchAll(/now listens on port (\d+)/g)].map(([, port]) => Number(port));

async function sessionReports(host) {
  host.enter();
  return (await askEveryService((service) => service.listSessions({}))).flat();
}

describeWithDocker('the ports of a session in the service', () => {
  it('are held only while it is in use, and are named anew for each client', async () => {
    const host = makeHost();
    const [{ port, release }, added] = [await takePort(), await freePort()];
    const { folder, container } = await devcontainerProject(host, { ...OFFLINE, forwardPorts: [port] });
    const script = fixture(host, [{ run: `${UNTIL_DONE}; echo $PPID` }], { repeat: true });
    const exec = (...more) => host.startCli([folder, ...FULL_ACCESS, ...script, 'exec', ...more, 'go']);
    const finish = () => host.write({ [`${folder}/done`]: '' });

    const first = exec();
    await stderrOf(first).toContain(`Port ${port} is taken on the host`);
    const moved = Number(/is at localhost:(\d+)/.exec(first.output.stderr)[1]);
    docker('exec', container(), 'sh', '-c', perlServer('127.0.0.1', port, 'echo app'));
    expect((await host.cli([folder, 'ports', 'add', `${added}:${port}`])).stdout).toContain('has a client or a turn');
    expect([await answerOn(moved), await answerOn(added)]).toEqual(['app\n', 'app\n']);
    for (const address of listenersOf([servicesOf(host.root)[0].pid]))
      expect(address).toMatch(/^(127\.0\.0\.1|\[::1\]):/);
    const ports = [moved, added].map((hostPort) => ({ hostPort, port }));
    expect(await sessionReports(host)).toMatchObject([{ ports }]);
    expect((await host.cli(['ps'])).stdout).toContain(`${added}->${port}`);
    finish();
    const { stdout: execServer } = await first.done;
    expect([await isFree(moved), await isFree(added)]).toEqual([true, true]);
    expect(await sessionReports(host)).toMatchObject([{ clients: 0, ports: [] }]);
    expect(await host.cli([folder, 'ports', 'add', `${added}`])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(`No session of my app is in use.*\n.*-p ${added}`),
    });

    await release();
    rmSync(`${folder}/done`);
    const second = exec();
    await stderrOf(second).toContain(`localhost:${port} leads to port ${port}`);
    expect(await answerOn(port)).toBe('app\n');
    expect(await isFree(added)).toBe(true);
    finish();
    expect(await second.done).toMatchObject({ stdout: execServer, stderr: expect.not.stringContaining(`:${moved}`) });

    rmSync(`${folder}/done`);
    await exec('--detach').done;
    expect(await answerOn(port)).toBe('app\n');
    finish();
    await expect.poll(() => isFree(port), PATIENCE).toBe(true);
  });

  it('are shared with the other sessions of its workspace, and not with a worktree', async () => {
    const host = makeHost();
    const port = await freePort();
    const { folder } = await devcontainerProject(host, { ...OFFLINE, forwardPorts: [port] }, 'app');
    const git = (...args) => execFileSync('git', ['-C', folder, '-c', 'safe.directory=*', ...args], { env: host.env });
    git('init', '--quiet');
    git('add', '.');
    git('-c', 'user.name=Me', '-c', 'user.email=me@example.com', 'commit', '--quiet', '--message=Start');
    const worktree = `${folder}-worktrees/fix`;
    removeContainersOf(worktree);
    const here = `localhost:${port} leads to port ${port}`;
    const exec = async (file) => {
      const script = fixture(host, [{ run: `until [ -e ${file} ]; do sleep 0.1; done` }]);
      const running = host.startCli([folder, ...FULL_ACCESS, ...script, 'exec', 'go']);
      await stderrOf(running).toContain(here);
      return () => (host.write({ [`${folder}/${file}`]: '' }), running.done);
    };

    const shell = await holdShell(
      host,
      [folder],
      perlServer('127.0.0.1', port, 'echo main').replace('perl', 'setsid perl'),
    );
    const [endFirst, endSecond] = [await exec('first'), await exec('second')];
    await holdShell(host, [folder, '--worktree', 'fix'], perlServer('127.0.0.1', port, 'echo fix'));
    chmodSync(worktree, 0o777);
    const rows = await listed(host, '--all');
    expect(rows).toMatchObject([
      { location: folder, port, hostPort: port, source: 'forwardPorts', program: 'perl' },
      { location: worktree, port },
    ]);
    expect(await listed(host, '-w', folder, '--worktree', 'fix')).toEqual([rows[1]]);
    expect(await answerOn(rows[1].hostPort)).toBe('fix\n');
    expect(await host.cli([worktree, 'ports', 'add', `${port}`])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(`in use: it leads to port ${port} in the workspace app.\n.*ports add \\d+:${port}`),
    });
    expect((await host.cli([worktree, 'ports', 'remove', `${port}`])).stdout).toContain('comes back');
    expect(await isFree(rows[1].hostPort)).toBe(true);

    const added = await freePort();
    expect((await host.cli([folder, 'ports', 'add', `${added}:${port}`])).stdout).toContain('one of its 3 sessions');
    const answers = () => Promise.all([port, added].map(answerOn));
    shell.child.kill('SIGKILL');
    await shell.done;
    await expect.poll(answers, PATIENCE).toEqual(['main\n', 'main\n']);
    await endFirst();
    await expect.poll(answers, PATIENCE).toEqual(['main\n', 'main\n']);
    await endSecond();
    expect([await isFree(port), await isFree(added)]).toEqual([true, true]);
  });
});

describeWithDocker('a server that starts in the workspace', () => {
  it('is offered once with a command that works, on BusyBox and with no service', async () => {
    const host = makeHost();
    const { args, container, select, sh } = await containerWorkspace({ base: IMAGES.busybox, ...OFFLINE });
    const serve = (port) => `setsid nc -ll -p ${port} -e echo at ${port} </dev/null >/dev/null 2>&1 &\n`;
    docker('exec', container, 'sh', '-c', serve(23_001));
    sh(serve(23_002));
    const script = fixture(host, [{ run: serve(23_003) + serve(23_004) + UNTIL_DONE }]);
    const given = await freePort();
    const exec = host.startCli([...args, '--no-service', '-p', `${given}:23003`, ...script, 'exec', 'go']);
    await stderrOf(exec).toMatch(/A server \(nc\) now listens on port 23004.*\ncodex-devpod .*\n/);
    const [, hostPort, command] = /reach it at localhost:(\d+), run:\ncodex-devpod (.*)/.exec(exec.output.stderr);
    expect((await listed(host, ...select.slice(0, 2))).map(({ port, hostPort }) => [port, hostPort])).toEqual([
      [23_003, given],
      ...[23_001, 23_002, 23_004].map((port) => [port, null]),
    ]);
    expect((await host.cli(command.split(' '))).status).toBe(0);
    expect(await answerOn(Number(hostPort))).toBe('at 23004\n');
    sh('touch done');
    expect(offersIn((await exec.done).stderr)).toEqual([23_004]);
  });

  it('is offered in the TUI, where \\ports forwards it during the turn', async () => {
    const host = makeHost();
    const portsAttributes = { 23_011: { onAutoForward: 'ignore' }, '23012-23013': { onAutoForward: 'silent' } };
    const { folder, directory } = await devcontainerProject(host, { ...OFFLINE, portsAttributes });
    const servers = [23_011, 23_012, 23_014].map((port) => perlServer('127.0.0.1', port, 'echo app')).join('');
    host.write({ [`${folder}/serve`]: servers });
    const steps = [{ run: `sh serve; ${UNTIL_DONE}` }, { say: 'Finished.', reject: ['now listens', 'ports add'] }];
    const terminal = openTerminal(host);
    terminal.start(folder, ...FULL_ACCESS, ...fixture(host, steps));
    await terminal.ready(directory);
    await terminal.say('Start the app');
    await terminal.waitFor(/port 23014 in the workspace.*send \\ports add \S+ here/);
    const port = await freePort();
    await terminal.say(`\\ports add ${port}:23014`);
    await terminal.waitFor(`localhost:${port} leads to port 23014`);
    expect(await answerOn(port)).toBe('app\n');
    expect((await listed(host, '-w', folder)).map((row) => row.port)).toEqual([23_014, 23_012]);
    host.write({ [`${folder}/done`]: '' });
    await terminal.waitFor('Finished.');
    expect(offersIn(terminal.screen())).toEqual([23_014]);
  });

  it("is not listed if it is another account's on an SSH host", async () => {
    const host = makeHost();
    const { select, sh } = RUNTIMES.ssh(host);
    sh(perlServer('127.0.0.1', 3000, 'echo theirs'));
    await holdShell(host, select, perlServer('127.0.0.1', 3001, 'echo mine'));
    expect((await host.cli(['ports', ...select])).stdout).toMatch(/^ON THE HOST.*\nnot forwarded +3001 +perl\n$/);
  });
});

it('refuses a port that is malformed, missing, not forwarded or on the host already', async () => {
  const host = makeHost();
  const { select } = RUNTIMES.local(host);
  const ports = async (...words) => {
    const { status, stderr } = await host.cli([...select, 'ports', ...words]);
    return `${status} ${stderr}`;
  };
  expect(await ports()).toMatch(/^0 .*No session of home is in use/);
  const { child, done } = await holdShell(host, select);
  for (const words of [['add'], ['add', '0.0.0.0:80:80'], ['remove', '70000'], ['open', '1']])
    expect(await ports(...words)).toMatch(/^2 /);
  expect(await ports('remove', '3000')).toMatch(/^1 .*no forwarded port 3000/);
  expect(await ports('add', '3000')).toMatch(/^1 .*localhost:3000 already/);
  expect(servicesOf(host.root)).toEqual([]);
  child.kill();
  await done;
  expect(readdirSync(`${host.home}/.local/state/codex-devpod/commands-v1`)).toEqual([]);
});
