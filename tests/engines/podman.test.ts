import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runScript } from '../../lib/link/link.ts';
import { findProject } from '../../lib/runtimes/devcontainer/project.ts';
import { enterHost, openWorkspace } from '../support/devcontainer.ts';
import { describeUnlessMissing, describeWithDocker, IMAGES } from '../support/docker.ts';
import { expectWorkingLink, findContainersOf } from '../support/engine-checks.ts';
import { makeHost } from '../support/host.ts';
import { HARDENED, HARDENING_PROBE, plainProject, PROBED_SETTINGS } from '../support/managed.ts';
import { canRunPodman, installPrivatePodman, missingForRootlessPodman, servePrivatePodman } from '../support/podman.ts';
import { makeUnprivilegedUser } from '../support/unprivileged.ts';

describeWithDocker('Podman', () => {
  test.runIf(canRunPodman || process.env.CI)(
    'starts a devcontainer, which `auto` and docker:NAME then find',
    async () => {
      const host = enterHost();
      const folder = host.project(
        {
          image: installPrivatePodman(host),
          // The Dev Containers CLI adds --userns=keep-id, which Podman 4.3 refuses to root.
          runArgs: ['--name=app', '--userns='],
          remoteUser: 'dev',
          updateRemoteUserUID: false,
          userEnvProbe: 'none',
          containerEnv: { A: 'x=y' },
          remoteEnv: { B: '${containerEnv:A}' },
        },
        { file: 'from the host' },
      );
      execFileSync('git', ['init', '--quiet', folder]);
      const started = await openWorkspace({ workspace: folder, runtime: 'podman' });
      expect(started).toMatchObject({ directory: '/workspaces/my app', environment: { B: 'x=y' } });
      expect(await started.sh('id -un; cat /workspaces/*/file')).toBe('dev\nfrom the host');
      expect(await started.sh('cat /workspaces/*/.git/config')).toContain('[codex-devpod]');
      await expectWorkingLink(started.link);

      const found = await openWorkspace({ workspace: folder }, { mayStart: false });
      expect([found.target.request.runtime, found.target.key]).toEqual(['podman', (await findProject(folder)).key]);
      const named = await openWorkspace({ workspace: 'docker:app', runtime: 'podman' });
      expect([named.directory, await named.sh('id -un')]).toEqual(['/workspaces/my app', 'dev']);
      await expect(openWorkspace({ workspace: 'docker:other', runtime: 'podman' })).rejects.toThrow(
        'no container other',
      );
    },
  );

  test.runIf(canRunPodman || process.env.CI)("behind Docker's socket, runs a hardened managed container", async () => {
    const host = enterHost({ https_proxy: 'http://user:secret@proxy.example' });
    const { folder } = plainProject(host);
    rmSync(`${host.bin}/podman`);
    const settings = Object.entries({ image: installPrivatePodman(host), ...PROBED_SETTINGS });
    const env = await servePrivatePodman(host);
    const args = ['--yes', ...settings.map(([name, value]) => `--${name}=${value}`), 'shell', '--', 'sh', '-c'];
    // Podman's own tmpfs at /run shows that they are on. Without them, newer releases make /dev/shm read-only.
    const probe = `${HARDENING_PROBE}; unshare -Ur id -u; grep -q ' /run tmpfs' /proc/mounts && touch /dev/shm/a && exit 127`;
    const { status, stdout, stderr } = await host.cli([...args, probe], { cwd: folder, env });
    expect([status, stdout], stderr).toEqual([127, `${HARDENED}\n0\n`]);

    vi.stubEnv('DOCKER_HOST', env.DOCKER_HOST);
    onTestFinished(() => void vi.stubEnv('DOCKER_HOST', host.env.DOCKER_HOST));
    const found = await findContainersOf(folder);
    expect(found.map(({ engine }) => engine.name)).toEqual(['docker']);
    const link = found[0].engine.link(found[0].container.id, undefined);
    await expectWorkingLink(link);
    expect((await runScript(link, { text: 'exit 127' })).status).toBe(127);
    await link.close();

    const project = host.project({ image: Object.fromEntries(settings).image, userEnvProbe: 'none' }, {}, 'other');
    const start = (...more) => host.cli([...more, 'shell', '--', 'pwd'], { cwd: project, env });
    expect((await start()).stderr).toContain('read the host variable https_proxy');
    const started = await start('--yes');
    expect(started.stdout, started.stderr).toBe('/workspaces/other\n');
  });
});

describeUnlessMissing(missingForRootlessPodman(), 'a rootless Podman', () => {
  test('is not started while it has no containers, and is asked once it has one', async () => {
    const user = makeUnprivilegedUser();
    onTestFinished(user.remove);
    const host = makeHost();
    const { folder } = plainProject(host);
    rmSync(`${host.bin}/podman`);
    const { run, cli } = user.takeOver(host);
    const runtime = user.makeFolder('run');
    const options = { cwd: folder, env: { XDG_RUNTIME_DIR: runtime, STORAGE_DRIVER: 'vfs' } };
    onTestFinished(() => {
      for (const name of readdirSync(runtime, { recursive: true }).filter((one) => one.endsWith('pause.pid')))
        process.kill(Number(readFileSync(`${runtime}/${name}`, 'utf8')), 'SIGKILL');
    });
    const started = await cli(['--yes', '--image', IMAGES.busybox, 'shell', '--', 'true'], options);
    expect(started.status, started.stderr).toBe(0);
    expect((await cli(['worktree', 'list'], options)).status).toBe(0);
    expect(readdirSync(runtime)).toEqual([]);

    expect(await run('podman', ['create', '--name=app', '--rootfs', folder, 'true'], options)).toMatchObject({
      status: 0,
    });
    const { stderr } = await cli(['-w', 'docker:app', '--runtime', 'podman', 'shell', '--', 'true'], options);
    expect(stderr).toContain('The container app is not running');
  });
});
