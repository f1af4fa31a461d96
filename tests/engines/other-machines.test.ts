import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { eachBind, proxyEngine } from '../support/engine-proxy.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';
import { makeRepository, trackContainers } from '../worktree/setup.ts';

const CONFIG = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const WSL = { WSL_DISTRO_NAME: 'Ubuntu' };

function project(config = {}) {
  const repository = makeRepository({ '.devcontainer.json': { ...CONFIG, ...config } });
  return { ...repository, containers: trackContainers(repository.host) };
}

/** The container that VS Code makes for a project, with its folder mounted at /src. */
function startAsVsCode(folder, labelledFolder, ...more) {
  const labels = { local_folder: labelledFolder, config_file: `${folder}/.devcontainer.json` };
  const options = Object.entries(labels).map(([name, value]) => `--label=devcontainer.${name}=${value}`);
  return startContainer(IMAGES.debian, ...options, `--volume=${folder}:/src`, ...more).slice(0, 12);
}

describeWithDocker('Docker Desktop, as a proxy', () => {
  const onMac = (mount) => (mount.Source = `/host_mnt${mount.Source}`);
  const onWsl = (mount, labels) => {
    const digest = createHash('sha256').update(mount.Source).digest('hex');
    labels[`desktop.docker.io/mounts/${Object.keys(labels).length}/Source`] = mount.Source;
    mount.Source = `/run/desktop/mnt/host/wsl/docker-desktop-bind-mounts/Ubuntu/${digest}`;
  };

  test.each([
    ['macOS', onMac, {}],
    ['WSL 2', onWsl, WSL],
  ])('on %s, finds the folder and brings a commit to the host', async (_, change, variables) => {
    const { host, main, sh, inside } = project({ workspaceMount: 'type=bind,src=${localWorkspaceFolder},dst=/src' });
    const env = { ...(await proxyEngine(host, eachBind(change))), ...variables };
    expect(await inside('', 'git commit -q --allow-empty -m Second; pwd', [], { env })).toBe('/src');
    expect(sh(main, 'git log -1 --format=%s')).toBe('Second');
  });

  test("refuses a source that it cannot find, but not one of the virtual machine's own", async () => {
    const { host, main, cli, inside } = project();
    startAsVsCode(main, main, `--volume=${host.bin}:/extra`);
    let source = '/run/host-services/ssh-auth.sock';
    const change = (mount, labels) => {
      labels['desktop.docker.io/mounts/0/Source'] = main;
      if (mount.Destination === '/extra') mount.Source = source;
    };
    const env = { ...(await proxyEngine(host, eachBind(change))), ...WSL };
    expect(await inside('', 'pwd', [], { env })).toBe('/src');
    for (source of ['/host_mnt/Users/gone', '/run/desktop/mnt/host/wsl/docker-desktop-bind-mounts/Ubuntu/0123']) {
      const { status, stderr } = await cli(['shell', '--', 'true'], { env });
      expect([status, stderr]).toEqual([
        1,
        expect.stringMatching(/Cannot find .*, which the container mounts at .extra/),
      ]);
    }
  });

  test('git trusts a project whose owner changes after the start', async () => {
    const { select, container } = await containerWorkspace();
    docker('exec', container, 'git', 'init', '--quiet', '/repository');
    const script = 'chown -R 4242 /repository && git status --short --branch';
    const args = [...select.slice(0, 2), '--workdir', '/repository', 'shell', '--', 'sh', '-c', script];
    const { stdout, stderr } = await makeHost().cli(args);
    expect(stdout, stderr).toContain('No commits yet');
  });
});

describeWithDocker("VS Code's containers", () => {
  test.each(['wsl.localhost', 'wsl$'])('one labelled \\\\%s is used, by its own distribution only', async (share) => {
    const { main, inside, containers } = project({ remoteEnv: { FOLDER: '${localWorkspaceFolder}' } });
    const inWindows = (distribution) => `\\\\${share}\\${distribution}${main.replaceAll('/', '\\')}`;
    const id = startAsVsCode(main, inWindows('ubuntu'));
    startAsVsCode(main, inWindows('Debian'));
    expect(await inside('', 'echo "$(uname -n) $PWD $FOLDER"', [], { env: WSL })).toBe(`${id} /src ${main}`);
    docker('kill', id);
    expect([await inside('', 'uname -n', [], { env: WSL }), containers()]).toEqual([id, []]);
  });

  test("one from an image of Microsoft's is not taken for DevPod's", async () => {
    const { main, inside, cli } = project();
    const ofImage = ['id=base-ubuntu', 'source=https://github.com/devcontainers/images'];
    const labels = ofImage.map((label) => `--label=dev.containers.${label}`);
    const id = startAsVsCode(main, main, ...labels);
    const devpods = startAsVsCode(main, main, ...labels, '--label=devpod.user=');
    expect(await inside('', 'uname -n')).toBe(id);
    expect((await cli(['-w', `docker:${devpods}`, 'shell', '--', 'true'])).stderr).toContain('belongs to a DevPod');
  });
});

describeWithDocker('other releases and machines of Docker, as a proxy', () => {
  test("a managed container fits the engine's memory, and has no SELinux label", async () => {
    const host = makeHost();
    const { folder, containers } = plainProject(host);
    const env = await proxyEngine(host, (url, { body }) => {
      if (url.endsWith('/info')) Object.assign(body, { MemTotal: 2 ** 30, SecurityOptions: ['name=selinux'] });
    });
    const args = ['--yes', '--image', IMAGES.busybox, 'shell', '--', 'true'];
    expect(await host.cli(args, { cwd: folder, env })).toMatchObject({ status: 0 });
    const [{ HostConfig }] = JSON.parse(docker('inspect', containers()[0]));
    expect([HostConfig.Memory, HostConfig.SecurityOpt.at(-1)]).toEqual([768 * 2 ** 20, 'label=disable']);
  });

  const service = { image: IMAGES.debian, command: 'sleep 600', network_mode: 'none', volumes: ['.:/src'] };
  test.each([
    ['an image', {}],
    ['Compose', { image: undefined, dockerComposeFile: 'compose.yml', service: 'app', workspaceFolder: '/src' }],
  ])('a devcontainer from %s has no SELinux label', async (_, config) => {
    const { host, main, write, inside, containers } = project(config);
    write(main, { 'compose.yml': { services: { app: service } } });
    const env = await proxyEngine(host, (url, { body }) => {
      if (url.endsWith('/info')) body.SecurityOptions = ['name=selinux'];
    });
    await inside('', 'true', [], { env });
    expect(JSON.parse(docker('inspect', ...containers()))[0].HostConfig.SecurityOpt).toEqual(['label=disable']);
  });

  test("a rootless Podman at Docker's socket is told to keep the user's id", async () => {
    const host = makeHost();
    const { folder } = plainProject(host);
    host.write({ 'bin/podman': '#!/bin/sh\ncase $1 in --url=*) echo "$@" >&2; exit 1; esac\n' });
    const env = await proxyEngine(host, (url, { headers, body }) => {
      headers['Libpod-Api-Version'] = '4.3.1';
      if (url.endsWith('/info')) Object.assign(body, { Rootless: true, MemTotal: 1000 });
    });
    const { stderr } = await host.cli(['--yes', '--image', IMAGES.busybox, 'shell', '--', 'true'], {
      cwd: folder,
      env,
    });
    expect(stderr).toMatch(/--url=unix:.* create .*--userns=keep-id .*--memory=750 /s);
  });

  test('a missing shell that gives 127, and a user who is refused early, are explained', async () => {
    const host = makeHost();
    const id = startContainer(IMAGES.busybox);
    let refusesUser = true;
    const env = await proxyEngine(host, (url, answer) => {
      const message = 'unable to find user ghost: no matching entries in passwd file';
      if (refusesUser && url.endsWith('/exec')) Object.assign(answer, { status: 400, body: { message } });
      if (answer.body.ExitCode === 126) answer.body.ExitCode = 127;
    });
    const said = async (...args) =>
      (await host.cli(['-w', `docker:${id}`, ...args, 'shell', '--', 'true'], { env })).stderr;
    expect(await said('--user', 'ghost')).toMatch(/unable to find user ghost.*\nCheck that the container has `sh`/);
    refusesUser = false;
    docker('exec', id, 'rm', '/bin/sh');
    expect(await said()).toMatch(/Cannot run a command in the container: .*\nCheck that the container has `sh`/);
  });

  test("the advice on Codex's sandbox covers Ubuntu's AppArmor", async () => {
    const host = makeHost();
    const { select } = await containerWorkspace();
    const { stderr } = await host.cli([...select, ...fixture(host, [{ say: 'hi' }]), 'exec', 'go']);
    expect(stderr).toMatch(/"apparmor=unconfined"[^]*kernel\.apparmor_restrict_unprivileged_userns/);
  });
});
