import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { selectWorkspace } from '../../../lib/runtimes/select.ts';
import { recall } from '../../../lib/workspace/memory.ts';
import { enterHost, openWorkspace, YES } from '../../support/devcontainer.ts';
import { describeWithDocker, docker, IMAGES, startContainer } from '../../support/docker.ts';
import { findContainersOf } from '../../support/engine-checks.ts';
import { HARDENED, HARDENING_PROBE, managedContainers, plainProject, PROBED_SETTINGS } from '../../support/managed.ts';
import { canRunPodman, installPrivatePodman } from '../../support/podman.ts';

const image = IMAGES.busybox;
const PROXY = 'http://user:secret@proxy.example';
const inspect = (id) => JSON.parse(docker('inspect', id))[0];

describeWithDocker('managed containers', () => {
  test('are hardened and limited on Docker', async () => {
    const host = enterHost({ https_proxy: PROXY });
    host.write({ 'home/.docker/config.json': { proxies: { default: { httpsProxy: PROXY } } } });
    const { folder, containers } = plainProject(host, 'a, "b" é');
    mkdirSync(`${folder}/below`);
    const container = { image, ...PROBED_SETTINGS, memory: '256m', cpus: '0.5' };
    const { sh, target } = await openWorkspace({ workspace: `${folder}/below`, container }, YES);
    expect(await sh(HARDENING_PROBE)).toBe(HARDENED);
    const limits = { PidsLimit: 300, Memory: 2 ** 28, NanoCpus: 5e8, IpcMode: 'private' };
    expect(inspect(containers()[0]).HostConfig).toMatchObject(limits);
    expect(await sh('unshare -Ur id -u; mount -t tmpfs x /tmp 2>/dev/null || echo refused')).toBe('0\nrefused');
    expect([target.mountedFolders, recall(target.key).sandboxFallback]).toEqual([[folder], undefined]);

    host.write({ [`${folder}/later/file`]: '' }, 0o666);
    expect(await sh('echo x >later/file && touch later/new && echo written')).toBe('written');
    expect(statSync(`${folder}/file`).uid).toBe(process.getuid());

    host.write({ [`${folder}/.devcontainer.json`]: { image } });
    const select = (settings) => selectWorkspace({ runtime: 'auto', workspace: folder, container: settings });
    await expect(select(undefined)).rejects.toThrow('last ran with --network none');
    expect((await select({ network: 'default' })).abilities.takesContainerSettings).toBe(false);
    await expect(select(undefined)).rejects.toThrow('last ran with --network none');
    await select({ network: 'default', remember: true });
    await expect(select({ network: 'none' })).rejects.toThrow('--network applies only to a managed container');
  });

  test.runIf(canRunPodman || process.env.CI)('are hardened and limited on Podman', async () => {
    const host = enterHost({ https_proxy: PROXY });
    const { folder } = plainProject(host, 'a, "b" é');
    rmSync(`${host.bin}/podman`);
    const container = { image: installPrivatePodman(host), ...PROBED_SETTINGS };
    // As for a project of another user's, whom root stands in for.
    execFileSync('chown', ['-R', '1234:1234', folder]);
    const { sh } = await openWorkspace({ workspace: folder, runtime: 'podman', container }, YES);
    expect([await sh(HARDENING_PROBE), await sh('id -u; unshare -Ur id -u')]).toEqual([HARDENED, '1234\n0']);
    expect((await openWorkspace({ workspace: folder })).target.request.runtime).toBe('podman');
    const [{ engine, container: found }] = await findContainersOf(folder);
    await engine.stop(found.id);
    expect((await engine.inspect(found.id)).state).toBe('exited');
  });

  test('start once, are replaced only when idle, and keep their home', async () => {
    const host = enterHost();
    const { folder, containers } = plainProject(host);
    const bystander = startContainer(image, '--volume', `${folder}:/workspaces/app`);
    const tag = `codex-devpod-test:rebuilt-${process.pid}`;
    docker('tag', image, tag);
    onTestFinished(() => void docker('rmi', '--force', tag));
    const open = (container) => openWorkspace({ workspace: folder, container }, YES);
    const live = await Promise.all([open({ image: tag }), open({ image: tag })]);
    const [first] = containers();
    expect(containers()).toEqual([first]);
    await live[0].sh('echo kept >~/note');

    await expect(open({ network: 'none' })).rejects.toThrow('is in use, and has other settings');
    execFileSync('docker', ['build', '--quiet', '--tag', tag, '-'], {
      input: `FROM ${image}\nENV REBUILT=yes`,
      stdio: 'pipe',
    });
    live.push(await open(undefined));
    expect([containers(), await live[2].sh('echo "$REBUILT"')]).toEqual([[first], '']);
    expect(host.said()).toContain('is out of date');
    for (const { link } of live) await link.close();

    const renewed = await open(undefined);
    expect(await renewed.sh('echo "$REBUILT"; cat ~/note')).toBe('yes\nkept');
    const found = await findContainersOf(folder);
    expect(found).toHaveLength(1);
    await found[0].engine.stop(found[0].container.id);
    await expect(renewed.target.open({ mayStart: false })).rejects.toThrow('is not running');
    expect(await (await open(undefined)).sh('cat ~/note')).toBe('kept');
    expect(inspect(bystander).State.Running).toBe(true);
  });

  test('a worktree needs no new answer and commits, and `clean` removes what it leaves', async () => {
    const host = enterHost();
    const { folder } = plainProject(host);
    const git = (...args) =>
      execFileSync('git', ['-C', folder, '-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        encoding: 'utf8',
      });
    git('commit', '--quiet', '--allow-empty', '--message=first');
    const linked = `${folder}-worktrees/task`;
    git('worktree', 'add', '--quiet', linked);
    const containers = managedContainers(linked);
    await expect(openWorkspace({ workspace: linked })).rejects.toMatchObject({ fix: expect.stringContaining('--yes') });
    await openWorkspace({ workspace: folder, container: { image: IMAGES.debian, network: 'none' } }, YES);

    const commit =
      'git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m second; ls /sys/class/net';
    const shell = await host.cli(['-w', linked, 'shell', '--', 'sh', '-c', commit]);
    expect(shell.stdout, shell.stderr).not.toContain('eth');
    expect(git('log', '-1', '--format=%s', 'task'), shell.stderr).toBe('second\n');

    rmSync(linked, { recursive: true });
    expect((await host.cli(['clean'])).stdout).toContain(`${linked} is gone`);
    expect(containers()).toHaveLength(1);
    const { stdout } = await host.cli(['-w', folder, 'clean', '--yes']);
    expect(stdout).toMatch(/B {2}The managed container of task, with its home/);
    expect(stdout).toContain('kept  The managed container of my app, with its home: a session uses it');
    expect(containers()).toEqual([]);
  });

  test("take the user's seccomp profile, and leave nothing when they cannot start", async () => {
    const host = enterHost();
    const { folder, containers } = plainProject(host);
    const open = (settings) => openWorkspace({ workspace: folder, container: { image, ...settings } }, YES);
    const profile = {
      defaultAction: 'SCMP_ACT_ALLOW',
      syscalls: [{ names: ['symlink', 'symlinkat'], action: 'SCMP_ACT_ERRNO' }],
    };
    await expect(open({ seccomp: host.write({ 'my app/p.json': profile }) })).rejects.toThrow('could change its own');
    await expect(open({ seccomp: host.write({ 'bad.json': '[]' }) })).rejects.toThrow('is not a seccomp profile');
    await expect(open({ gpus: 'GPU-none' })).rejects.toThrow(/Cannot start the container.*gpu/is);
    expect(containers()).toEqual([]);
    const { sh } = await open({ seccomp: host.write({ 'p.json': `\ufeff${JSON.stringify(profile)}` }) });
    expect(await sh('ln -s a /tmp/b 2>&1')).toContain('Operation not permitted');
  });

  test('are never offered for the home folder, or one above it', async () => {
    const host = enterHost();
    for (const workspace of [host.home, '/']) {
      await expect(openWorkspace({ workspace }, YES)).rejects.toThrow(`could read and change ${host.home}`);
    }
    execFileSync('git', ['init', '--quiet', host.home]);
    mkdirSync(`${host.home}/notes`);
    const { mountedFolders } = await selectWorkspace({ runtime: 'auto', workspace: `${host.home}/notes` });
    expect(mountedFolders).toEqual([`${host.home}/notes`]);
  });
});
