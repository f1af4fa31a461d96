import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES, removeContainersOf } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { imageWithCodex } from '../support/provision.ts';
import { sshWorkspace } from '../support/ssh.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { devcontainerProject } from '../support/turns.ts';
import { listed, warmCommands } from '../support/warm.ts';

it('is not used after a login or a logout, and doctor counts it', async () => {
  const host = makeHost();
  const { server } = warmCommands(host, ['--runtime', 'local'], { run: 'echo $PPID' });
  const first = await server();
  await host.cli(['login', 'status']);
  expect(await server()).toBe(first);
  expect((await host.cli(['--runtime', 'local', 'doctor'])).stdout).toMatch(/Service .* with 1 session and 0 turns/);
  await host.cli(['login', '--', '--with-api-key'], { input: 'sk-made-up' });
  const second = await server();
  await host.cli(['logout']);
  expect(new Set([first, second, await server()]).size).toBe(3);
});

describeWithDocker('a warm session', () => {
  it('is in the way of neither a rebuild nor a worktree, and `worktree kill` ends only its own', async () => {
    const host = makeHost();
    const config = { image: undefined, build: { dockerfile: 'Dockerfile' } };
    const { folder, container } = await devcontainerProject(host, config, 'shop');
    const image = await imageWithCodex(IMAGES.debian);
    const dockerfile = (line) => host.write({ [`${folder}/.devcontainer/Dockerfile`]: `FROM ${image}\n${line}\n` });
    dockerfile('');
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', '-C', folder, ...args]);
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'first'],
    ])
      git(...args);
    const worktree = `${folder}-worktrees/task`;
    git('worktree', 'add', '-q', worktree);
    chmodSync(worktree, 0o777);
    removeContainersOf(worktree);
    const cli = (...args) => host.cli(args, { cwd: folder });
    const main = warmCommands(host, ['-w', folder]);
    const task = warmCommands(host, ['-w', folder, '--worktree', 'task']);
    const servers = async () => [await main.server(), await task.server()];
    const first = await servers();
    expect(await servers()).toEqual(first);

    await task.leaveTurn('Side job');
    expect((await cli('worktree', 'kill', 'task')).stderr).toMatch(/"Side job" \(\w+\), whose turn was left running/);
    expect((await cli('worktree', 'kill', 'task', '--yes')).status).toBe(0);
    expect((await listed(host)).map(({ name, activity }) => [name, activity])).toEqual([
      ['shop', 'warm'],
      ['task', null],
    ]);
    await task.server();
    expect((await cli('worktree', 'close', 'task')).stderr).toContain('Closed task');
    expect(await main.server()).toBe(first[0]);

    const old = container();
    dockerfile('ENV STAGE=2');
    expect((await main.exec()).stderr).toContain('was made: .devcontainer/Dockerfile.');
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start('shell', '--', 'printenv', 'STAGE');
    await terminal.waitFor('Rebuild it now?');
    terminal.press('y', 'Enter');
    await terminal.waitFor(/^2$/m);
    expect(container()).not.toBe(old);
    await cli('down', '--yes');
    await cli('clean', '--yes');
  });

  it('gives way to other settings, a newer image and `clean` in a managed container', async () => {
    const host = makeHost();
    const { folder, containers } = plainProject(host);
    const image = `codex-devpod-test-moving:${randomBytes(4).toString('hex')}`;
    docker('tag', IMAGES.debian, image);
    onTestFinished(() => void spawnSync('docker', ['rmi', image]));
    const { server, exec, leaveTurn } = warmCommands(host, ['-w', folder, '--image', image, '--yes']);
    const first = await server();
    expect(await server()).toBe(first);
    docker('tag', IMAGES.busybox, image);
    expect((await exec()).stderr).toContain('Replacing the container');
    expect((await exec('--memory', '1g')).stderr).toContain('Replacing the container');
    expect((await host.cli(['-w', folder, 'clean', '--dry-run'])).stdout).not.toContain('kept');

    await leaveTurn('Busy');
    const { stderr } = await exec('--memory', '2g');
    expect(stderr).toMatch(/is in use.*\n {2}"Busy" .*\nLet its sessions end, or end them with `codex-devpod stop`/);
    expect((await host.cli(['down', folder, '--yes'])).status).toBe(0);
    expect(containers()).toEqual([]);
  });

  it('serves an SSH host until `stop`', async () => {
    const host = makeHost();
    const { workspace, container } = sshWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    const { server } = warmCommands(host, ['-w', workspace]);
    expect(await server()).toBe(await server());
    expect(await listed(host)).toMatchObject([{ location: workspace, state: 'connected', activity: 'warm' }]);
    expect((await host.cli(['stop', workspace])).stderr).toContain('All else there is left as it is.');
    await expect.poll(() => docker('top', container), PATIENCE).not.toContain('codex');
  });

  it("outlasts DevPod's rewriting of its records, but is not kept with a host variable", async () => {
    const host = makeHost();
    const remoteEnv = { TOKEN: '${localEnv:MADE_UP_TOKEN}' };
    const pod = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian), config: { remoteEnv } });
    const { server } = warmCommands(host, ['-w', pod.workspace]);
    expect(await server()).toBe(await server());
    expect((await host.cli(['stop', pod.workspace])).stderr).toContain('Stopped pod.');

    const options = { env: { MADE_UP_TOKEN: 'walrus-41' } };
    const secret = warmCommands(host, ['-w', pod.workspace, '--yes'], { run: 'printenv TOKEN', options });
    expect(await secret.server()).toBe('walrus-41');
    expect(await listed(host)).toEqual([]);
    await expect.poll(() => docker('top', pod.container), PATIENCE).not.toContain('codex');
  });
});
