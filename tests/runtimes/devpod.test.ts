import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runScript } from '../../lib/link/link.ts';
import { findProject } from '../../lib/runtimes/devcontainer/project.ts';
import { devpodSettings } from '../../lib/runtimes/devpod/settings.ts';
import { devpodTargetByName, findDevpodTarget, newDevpodTarget } from '../../lib/runtimes/devpod/target.ts';
import { devpodWorkspace, installDevpod } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { expectSoundStreams, processesOf, startCat } from '../support/ssh-checks.ts';
import { buildHolder } from '../support/ssh-holder.ts';
import { withYes } from '../support/user.ts';

// These run in the test's own process, which may have the developer's terminal.

const PATIENTLY = { timeout: 30_000 };
const REQUEST = { runtime: 'auto' } as const;
const SECRETS = {
  OPENAI_API_KEY: 'made-up-key',
  AWS_SECRET_ACCESS_KEY: 'made-up-cloud',
  SSH_AUTH_SOCK: '/made-up-agent',
  HTTPS_PROXY: 'http://made-up-token@proxy.invalid',
};

function setUp(options = {}, env = {}) {
  const host = makeHost({ ...SECRETS, ...env });
  const pod = devpodWorkspace(host, { image: IMAGES.busybox, ...options });
  host.enter();
  return { host, pod, commands: () => pod.calls().map(({ args }) => args[0]) };
}

async function open(target, options = {}) {
  const opened = await withYes(options, (await target).open);
  onTestFinished(() => opened.link.close());
  return opened;
}

const byName = (request = {}) => devpodTargetByName('pod', { ...REQUEST, ...request });
const output = async ({ link }, text) => (await runScript(link, { text })).stdout.trim();
const writtenInto = (container) => docker('exec', container, 'cat', '/var/run/devpod/result.json');
const isUp = (container) => docker('inspect', '--format', '{{.State.Running}}', container) === 'true';

test('without DevPod, a project has no workspace and a name says why', async () => {
  const host = makeHost({ PATH: '/nowhere' });
  host.write({ '.devcontainer.json': { image: 'x' } });
  host.enter();
  const project = await findProject(host.root);
  expect(await findDevpodTarget(project, REQUEST)).toBeUndefined();
  await expect(byName()).rejects.toThrow('no folder or DevPod workspace named "pod": DevPod is not installed');
  await expect(newDevpodTarget(project, REQUEST)).rejects.toMatchObject({ code: 'no-devpod' });
});

test("DevPod's private config names the engine in use, and a broken original is reported", async () => {
  const host = makeHost({ DOCKER_HOST: 'unix:///made/up.sock' });
  const config =
    'contexts:\r\n  work:\r\n    providers: {docker: {options: {DOCKER_HOST: {}}}}\r\ndefaultContext: work';
  const file = host.write({ 'home/.devpod/config.yaml': `\uFEFF# Mine\r\n${config}` });
  host.enter();
  const { configFile, context } = await devpodSettings();
  const { providers } = JSON.parse(readFileSync(configFile, 'utf8')).contexts.work;
  expect([context, providers.docker.options.DOCKER_HOST.value]).toEqual(['work', 'unix:///made/up.sock']);
  expect(statSync(configFile).mode & 0o777).toBe(0o600);
  host.write({ [file]: 'contexts: [' });
  await expect(devpodSettings()).rejects.toThrow(`${file} is not valid YAML`);
});

describeWithDocker('DevPod', () => {
  test('a warm open is one devpod process that forwards nothing', async () => {
    const { host, pod } = setUp({ config: { userEnvProbe: 'loginShell', remoteEnv: { COLOR: 'red' } } });
    const configFile = path.join(pod.home, 'config.yaml');
    const gpg = '  default:\n    options:\n      GPG_AGENT_FORWARDING:\n        value: "true"\n';
    const config = readFileSync(configFile, 'utf8').replace('  default:\n', gpg);
    await byName();
    host.write({ [configFile]: config });

    const workspace = await open(byName({ workdir: 'src' }));
    expect(workspace).toMatchObject({
      directory: `${pod.directory}/src`,
      environmentProbe: 'loginShell',
      hostFolder: pod.project,
    });
    expect(await output(workspace, 'id -un; echo $COLOR')).toBe('dev\nred');
    await expectSoundStreams(workspace.link);

    const [call, ...others] = pod.calls();
    expect(others).toEqual([]);
    expect(call.args).toEqual(expect.arrayContaining(['ssh', '--start-services=false', '--agent-forwarding=false']));
    expect(call.options).toMatchObject({ GPG_AGENT_FORWARDING: 'false', SSH_INJECT_GIT_CREDENTIALS: 'false' });
    expect(JSON.stringify(call)).not.toContain('made-up');
    expect(readFileSync(configFile, 'utf8')).toBe(config);
    await workspace.link.close();
    await vi.waitFor(() => expect(processesOf(host)).toEqual([]), PATIENTLY);
  });

  test('a restart is refused when a link has taken the place of a mounted folder', async () => {
    const host = makeHost();
    const cache = path.dirname(host.write({ 'project/cache/file': '' }));
    const pod = devpodWorkspace(host, { image: IMAGES.busybox, config: { runArgs: ['--volume', `${cache}:/cache`] } });
    host.enter();
    pod.run('stop', 'pod');
    rmSync(cache, { recursive: true });
    symlinkSync(host.home, cache);
    host.write({ 'project/.devcontainer/devcontainer.json': { image: IMAGES.busybox } });
    await expect(open(byName())).rejects.toThrow(`mount ${host.home} from the host`);
    expect(isUp(pod.container)).toBe(false);
  });

  test("a running container's own server is reached without devpod, which still starts a stopped one", async () => {
    const { pod, commands } = setUp({ image: IMAGES.debian, config: { runArgs: ['--network', 'none'] } });
    // Like DevPod's own server, it runs as the user and asks for no key.
    const agent = `#!/bin/sh
echo "$(id -un) $*" >>/tmp/agent-calls
exec /usr/sbin/sshd -i -f /dev/null -h /tmp/key -o PermitEmptyPasswords=yes`;
    const install = `printf %s "$1" >/usr/local/bin/devpod && chmod +x /usr/local/bin/devpod && passwd -d dev &&
      chmod a+r /etc/shadow && install -o dev -m 600 /etc/ssh/ssh_host_ed25519_key /tmp/key`;
    docker('exec', pod.container, 'sh', '-c', install, 'sh', agent);

    const { link } = await open(byName());
    expect(await output({ link }, 'id -un; cat /tmp/agent-calls')).toBe(
      'dev\ndev helper ssh-server --track-activity --stdio --workdir /',
    );
    await expectSoundStreams(link);
    expect(commands()).toEqual([]);
    await link.close();
    await vi.waitFor(() => expect(docker('top', pod.container)).not.toContain('sshd'), PATIENTLY);

    docker('stop', '--time', '0', pod.container);
    expect(await output(await open(byName()), 'id -un')).toBe('dev');
    expect(commands()).toEqual(['ssh']);
  });

  test('is chosen by name or by its own folder, under one key, without running anything', async () => {
    const { host, pod, commands } = setUp();
    host.write({ 'elsewhere/project/.devcontainer.json': { image: 'x' } });
    const second = host.write({ 'project/.devcontainer/second/devcontainer.json': { image: 'x' } });
    symlinkSync(pod.project, path.join(host.root, 'link'));
    const find = async (folder, file?) =>
      findDevpodTarget(await findProject(path.join(host.root, folder), file), REQUEST);

    const { key } = await findProject(pod.project);
    expect(await find('link')).toMatchObject({ key, request: { workspace: 'devpod:pod' } });
    expect(await byName()).toMatchObject({ key });
    expect(await find('elsewhere/project')).toBeUndefined();
    expect(await find('project', second)).toBeUndefined();
    await expect(devpodTargetByName('typo', REQUEST)).rejects.toMatchObject({ fix: expect.stringContaining(': pod.') });
    await expect(byName({ user: "x'; id" })).rejects.toThrow('not a user name');
    expect(commands()).toEqual([]);
  });

  test('a lost link ends its commands; the workspace then starts only if it may, and with no secret', async () => {
    const { pod } = setUp();
    const target = await byName({ user: 'root' });
    const first = await open(target, { mayStart: false });
    const running = await startCat(first.link);
    docker('kill', pod.container);
    expect(await running.exited).toBeGreaterThan(128);
    await vi.waitFor(() => expect(runScript(first.link, { text: 'true' })).rejects.toThrow('connection'), PATIENTLY);

    await expect(open(target, { mayStart: false })).rejects.toMatchObject({ code: 'not-running' });
    expect(isUp(pod.container)).toBe(false);
    expect(await output(await open(target), 'id -un')).toBe('root');
    expect(writtenInto(pod.container)).toContain('DEVPOD_CONFIG');
    expect(writtenInto(pod.container)).not.toContain('made-up');
  });

  test('what a project wants of the host needs approval before DevPod starts it', async () => {
    const config = { initializeCommand: 'touch ../ran', remoteEnv: { TOKEN: '${localEnv:WANTED}' } };
    const { host, pod } = setUp({ config }, { WANTED: 'wanted-value' });
    const marker = path.join(host.root, 'ran');
    rmSync(marker);
    expect((await open(byName())).environment).toEqual({ TOKEN: null });

    pod.run('stop', 'pod');
    await expect(open(byName())).rejects.toMatchObject({ code: 'not-approved' });
    expect([isUp(pod.container), existsSync(marker)]).toEqual([false, false]);

    const approved = await open(byName(), { yes: true });
    expect([await output(approved, 'echo $TOKEN'), approved.environment]).toEqual(['wanted-value', {}]);
    expect(pod.calls().find(({ args }) => args[0] === 'up').args).not.toContain('--ide');
    expect(writtenInto(pod.container)).not.toContain('made-up');
  });

  test('a git workspace whose devcontainer.json cannot be shown is not started', async () => {
    const { host, pod } = setUp();
    pod.run('stop', 'pod');
    rmSync(path.join(pod.project, '.devcontainer'), { recursive: true });
    const record = { id: 'pod', provider: { name: 'docker' }, source: { gitRepository: 'https://git.invalid/pod' } };
    host.write({ [`${pod.home}/contexts/default/workspaces/pod/workspace.json`]: record });
    expect((await byName()).key).toBe('devpod:default/pod');
    await expect(open(byName(), { yes: true })).rejects.toMatchObject({ code: 'not-approved' });
    expect(isUp(pod.container)).toBe(false);
  });

  test('a provider gets its credentials only if they stay out of the container', async () => {
    const { host, pod } = setUp();
    host.write({ [`${pod.home}/contexts/default/providers/docker/provider.json`]: { agent: {} } });
    rmSync(`${pod.home}/contexts/default/workspaces/pod/workspace_result.json`);
    await expect(open(byName())).rejects.toThrow(`the image ${IMAGES.busybox} with any privileges`);
    await open(byName(), { yes: true });
    const seen = pod.calls().map(({ args, env }) => [args[0], Object.keys(SECRETS).filter((name) => name in env)]);
    expect(seen).toEqual([
      ['up', ['AWS_SECRET_ACCESS_KEY', 'HTTPS_PROXY']],
      ['ssh', ['AWS_SECRET_ACCESS_KEY', 'SSH_AUTH_SOCK', 'HTTPS_PROXY']],
    ]);
  });

  test('creates a workspace of its own for each folder, and changes no SSH config', async () => {
    const host = makeHost(SECRETS);
    const devpod = installDevpod(host);
    host.write({
      'a/My App/.devcontainer/api/devcontainer.json': { image: IMAGES.busybox, remoteUser: 'dev' },
      'b/My App/.devcontainer.json': { image: IMAGES.busybox, runArgs: ['--no-such-flag'] },
    });
    host.enter();
    const [a, b] = await Promise.all(['a', 'b'].map((name) => findProject(path.join(host.root, name, 'My App'))));
    const [target, broken] = await Promise.all([a, b].map((project) => newDevpodTarget(project, REQUEST)));
    expect(target.name).toMatch(/^my-app-[\da-f]{8}$/);
    expect(broken.name).not.toBe(target.name);
    expect(devpod.calls()).toEqual([]);

    const workspace = await open(target);
    expect(await output(workspace, `id -un; ls ${workspace.directory}/.devcontainer`)).toBe('dev\napi');
    expect(writtenInto(devpod.containers()[0])).not.toContain('made-up');
    expect(existsSync(path.join(host.home, '.ssh'))).toBe(false);
    expect((await findDevpodTarget(a, REQUEST))?.name).toBe(target.name);
    await expect(open(broken, { yes: true })).rejects.toThrow(/could not start[^]*no-such-flag/);
  });

  test('what an image adds is asked about before a container is made, restarted or made again', async () => {
    const host = makeHost();
    const devpod = installDevpod(host);
    const label = `LABEL devcontainer.metadata='[{"capAdd":["SYS_PTRACE"]}]'`;
    const image = `codex-devpod-labelled:${path.basename(host.root).toLowerCase()}`;
    docker('commit', '--change', label, startContainer(IMAGES.busybox), image);
    onTestFinished(() => void docker('rmi', '--force', image));
    const folder = path.dirname(host.write({ 'app/.devcontainer.json': { image } }));
    host.enter();
    const refuses = (target) => expect(open(target)).rejects.toThrow('--cap-add=SYS_PTRACE');
    await refuses(newDevpodTarget(await findProject(folder), REQUEST));
    expect(devpod.calls()).toEqual([]);

    devpod.run('up', folder, '--id', 'pod');
    devpod.run('stop', 'pod');
    await refuses(byName());
    docker('rm', ...devpod.containers());
    await refuses(byName());
    expect(devpod.containers()).toEqual([]);
    expect(await output(await open(byName(), { yes: true }), 'echo runs')).toBe('runs');
  });

  test('a provider that builds inside the container finds no registry login', async () => {
    const { host, pod } = setUp({ config: { features: { './tool': {} } } });
    host.write({
      'home/.docker/config.json': { auths: { 'registry.invalid': { auth: 'made-up' } } },
      [`${pod.home}/contexts/default/providers/docker/provider.json`]: {
        agent: { local: 'true', driver: 'kubernetes' },
      },
    });
    pod.run('stop', 'pod');
    const podmans = host.write({ 'home/.config/containers/auth.json': {} });
    await expect(open(byName())).rejects.toThrow(`logins in ${podmans}`);
    rmSync(podmans);
    await open(byName());
    const { env } = pod.calls().at(-1);
    const logins = readFileSync(`${env.DOCKER_CONFIG ?? `${host.home}/.docker`}/config.json`, 'utf8');
    expect(JSON.parse(logins)).toEqual({ auths: { 'none.invalid': {} } });
  });

  test('a rebuild replaces the container, once what the new one needs is approved', async () => {
    const { host, pod } = setUp();
    host.write({ 'project/.devcontainer/devcontainer.json': { image: IMAGES.busybox, capAdd: ['SYS_PTRACE'] } });
    docker('exec', pod.container, 'touch', '/home/dev/notes');
    docker('exec', '--detach', pod.container, 'sleep', '601');
    await expect((await byName()).planRebuild()).rejects.toThrow('is in use');
    docker('restart', '--time', '0', pod.container);
    const rebuild = await (await byName()).planRebuild();
    expect(rebuild.losses.join()).toContain('/home/dev/notes');
    await expect(withYes({ yes: false }, rebuild.run)).rejects.toThrow('SYS_PTRACE');
    expect(pod.containers()).toEqual([pod.container]);
    await withYes({ yes: true }, rebuild.run);
    expect(pod.containers().map((id) => id === pod.container)).toEqual([false]);
  });

  test('Devsy makes, finds and restarts a workspace under its own names', async () => {
    const host = makeHost(SECRETS);
    const devsy = installDevpod(host, 'devsy');
    const folder = path.dirname(host.write({ 'app/.devcontainer.json': { image: IMAGES.busybox, remoteUser: 'dev' } }));
    const shell = (...args) => host.cli([...args, 'shell', '--', 'cat', '/var/run/devsy/result.json'], { cwd: folder });
    expect((await shell('--runtime', 'devpod')).stderr).toContain('use --runtime devsy');
    const { stdout, stderr } = await shell('--runtime', 'devsy');
    expect(stdout, stderr).toContain('DEVSY_CONFIG');
    expect(stdout).not.toContain('made-up');
    const [{ args, options }] = devsy.calls();
    expect(args).toEqual(expect.arrayContaining(['workspace', 'up', '--ide-launch=skip']));
    expect(options).toMatchObject({ SSH_INJECT_DOCKER_CREDENTIALS: 'false', SSH_TUNNEL_MODE: 'false' });

    const id = args[args.indexOf('--id') + 1];
    docker('rm', '--force', ...devsy.containers());
    for (const select of [[], ['-w', id], ['-w', `devsy:${id}`]]) expect((await shell(...select)).status).toBe(0);
    expect(devsy.containers()).toHaveLength(1);
  });

  test('a start that is under way does not outlast SIGKILL', async () => {
    const { host, pod } = setUp();
    pod.run('stop', 'pod');
    const config = { image: IMAGES.busybox, initializeCommand: 'sleep 600' };
    host.write({ 'project/.devcontainer/devcontainer.json': config });
    const holder = buildHolder(host, 'devpod', `devpodTargetByName('pod', {})`);
    const { child, output: printed } = host.startProgram(process.execPath, [holder]);
    await vi.waitFor(() => expect(processesOf(host)).toContain('sleep 600 '), PATIENTLY);
    expect(printed.stderr).toContain('Starting the DevPod workspace pod');
    child.kill('SIGKILL');
    await vi.waitFor(() => expect(processesOf(host)).toEqual([]), PATIENTLY);
  });
});
