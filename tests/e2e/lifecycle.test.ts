import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { devcontainer } from '../support/devcontainer.ts';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES, removeContainersOf } from '../support/docker.ts';
import { installPodman } from '../support/forwarding.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { canRunPodman } from '../support/podman.ts';
import { imageWithCodex } from '../support/provision.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';
import { manyTexts, printed, RUNS } from '../system/shells.ts';

const BASE = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const CONFIG = '.devcontainer/devcontainer.json';

function project(files: Record<string, unknown>) {
  const host = makeHost();
  const folder = path.join(host.root, 'My Shop');
  const write = (more: Record<string, unknown>) =>
    Object.entries(more).forEach(([name, content]) => host.write({ [path.join(folder, name)]: content }));
  write(files);
  removeContainersOf(folder);
  const cli = (...args: string[]) => host.cli(args, { cwd: folder });
  const container = () => docker('ps', '-aq', '--filter', `label=devcontainer.local_folder=${folder}`);
  return {
    ...{ host, folder, write, cli, container },
    shell: (script: string) => cli('shell', '--', 'sh', '-c', script),
    inside: (script: string) => docker('exec', container(), 'sh', '-c', script),
  };
}

describeWithDocker('the life cycle of a devcontainer', () => {
  test('waits as far as waitFor says, runs the rest once, and shows a later failure once', async () => {
    const gate = (name: string) => `until [ -e /tmp/${name} ]; do sleep 0.1; done`;
    const { shell, inside, container } = project({
      [CONFIG]: {
        ...BASE,
        waitFor: 'onCreateCommand',
        remoteEnv: { run: 'a $b' },
        onCreateCommand: ['sh', '-c', 'echo "create $run" >>/tmp/order'],
        postCreateCommand: `${gate('go')}; echo post >>/tmp/order`,
        postStartCommand: 'echo start >>/tmp/order',
        postAttachCommand: { web: `echo web >>/tmp/order; ${gate('crash')}; echo port taken; exit 7`, other: 'true' },
      },
    });
    expect((await shell('cat /tmp/order')).stdout).toBe('create a $b\n');
    expect(docker('inspect', '--format', '{{.Name}}', container())).toMatch(/^\/my-shop-devcontainer-\w{6}$/);
    inside('touch /tmp/go');
    await expect.poll(() => inside('cat /tmp/order'), PATIENCE).toContain('web');
    await shell('true');
    expect(inside('cat /tmp/order')).toBe('create a $b\npost\nstart\nweb');

    inside('touch /tmp/crash');
    await expect.poll(() => inside('cat /tmp/.codex-devpod-*/*/status || true'), PATIENCE).toBe('7');
    inside('rm /tmp/crash');
    expect((await shell('true')).stderr).toMatch(/postAttachCommand of My Shop failed with status 7[^]*port taken/);
    expect((await shell('true')).stderr).toBe('');
    await expect.poll(() => inside('tail -n +4 /tmp/order'), PATIENCE).toBe('web\nweb');

    docker('restart', '--time', '0', container());
    await shell('true');
    await expect.poll(() => inside('tail -n +6 /tmp/order'), PATIENCE).toBe('start\nweb');
  });

  test('by default finishes the set-up, names the log of an error, and agrees with other tools on what has run', async () => {
    const postCreateCommand = 'echo "npm error no lockfile" >&2; sleep 1; echo done >>/tmp/made';
    const { shell, inside, folder } = project({
      [CONFIG]: { ...BASE, postCreateCommand, postStartCommand: 'sleep 100000' },
    });
    const { stdout, stderr } = await shell('cat /tmp/made');
    expect(stdout).toBe('done\n');
    expect(stderr).toMatch(/went on:\n {2}npm error no lockfile[^]*postStartCommand of My Shop goes on/);
    expect(readFileSync(/output is in (.*)\./.exec(stderr)![1]!, 'utf8')).toBe('npm error no lockfile\n');
    devcontainer('run-user-commands', folder);
    expect(inside('cat /tmp/made')).toBe('done');
  });

  test("keeps any text of a command's list or of a variable as text", async () => {
    const texts = fc.sample(manyTexts, RUNS).flat();
    const words = texts.filter((text) => !text.includes('${')).slice(0, 200);
    const remoteEnv = Object.fromEntries(words.map((word, index) => [`${index % 2 ? 'text' : 'TEXT'}${index}`, word]));
    const script = `printf '%s\\0' "$@" ${Object.keys(remoteEnv)
      .map((name) => `"$${name}"`)
      .join(' ')} >/tmp/words`;
    const { shell } = project({
      [CONFIG]: { ...BASE, remoteEnv, onCreateCommand: ['sh', '-c', script, 'sh', ...words] },
    });
    expect(words.length).toBeGreaterThan(50);
    expect(printed((await shell('cat /tmp/words')).stdout)).toEqual([...words, ...words]);
  });

  test('names what changed, and rebuilds only an unused container, with consent, keeping its conversations', async () => {
    const image = await imageWithCodex(IMAGES.debian);
    const version = (name: string) => ({
      '.devcontainer/Dockerfile': `FROM ${image}\nENV TOOL=${name}\n`,
      [CONFIG]: { ...BASE, image: undefined, build: { dockerfile: 'Dockerfile' }, containerEnv: { STAGE: name } },
    });
    const { host, folder, cli, shell, write, inside, container } = project(version('old'));
    const fixture = host.write({ 'turn.json': { version: 1, steps: [{ run: 'touch /opt/mine' }, { say: 'hi' }] } });
    expect((await cli('exec', '--fixture', fixture, ...FULL_ACCESS, 'Remember me')).status).toBe(0);
    const old = container();
    write(version('new'));
    const stale = await cli('--yes', 'shell', '--', 'sh', '-c', 'echo $TOOL $STAGE');
    expect(stale.stdout).toBe('old old\n');
    expect(stale.stderr).toMatch(/Dockerfile, .devcontainer\/devcontainer.json \(containerEnv\).*codex-devpod rebuild/);

    const session = host.startCli(['shell', '--', 'sh', '-c', 'echo up; sleep 600'], { cwd: folder });
    await expect.poll(() => session.output.stdout, PATIENCE).toBe('up\n');
    expect((await cli('rebuild', '--yes')).stderr).toContain('is in use');
    session.child.kill();
    await session.done;
    const unasked = await cli('rebuild');
    expect([unasked.status, unasked.stderr]).toEqual([1, expect.stringMatching(/It loses:[^]*\/opt\/mine/)]);
    write({ '.devcontainer/Dockerfile': `FROM ${image}\nNONSENSE\n` });
    expect((await cli('rebuild', '--yes')).stderr).toContain('NONSENSE');
    expect([container(), inside('ls /opt/mine')]).toEqual([old, '/opt/mine']);

    write(version('new'));
    expect((await cli('rebuild', '--yes')).status).toBe(0);
    expect(await shell('echo $TOOL $STAGE')).toMatchObject({ stdout: 'new new\n', stderr: '' });
    expect((await cli('sessions')).stdout).toContain('Remember me');
  });

  test('offers a rebuild on a terminal, also for a container that another tool made', async () => {
    const { host, folder, write } = project({ [CONFIG]: BASE });
    devcontainer('up', folder);
    write({ [CONFIG]: { ...BASE, containerEnv: { STAGE: 'new' } } });
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start('shell', '--', 'sh', '-c', 'echo "is $STAGE"');
    await terminal.waitFor(/was made: .devcontainer\/devcontainer.json[^]*Rebuild it now/);
    terminal.type('y');
    await terminal.waitFor('is new');
  });

  test("starts a stopped Compose service but no finished job, and a rebuild keeps the services' data", async () => {
    const name = `lifecycle-${process.pid}`;
    const ofProject = (service = '') =>
      docker(
        'ps',
        '-aq',
        '-f',
        `label=com.docker.compose.project=${name}`,
        '-f',
        `label=com.docker.compose.service${service && `=${service}`}`,
      );
    onTestFinished(() => void docker('rm', '--force', '--volumes', ...ofProject().split('\n')));
    const base = {
      image: IMAGES.busybox,
      command: 'sleep 600',
      network_mode: 'none',
      stop_grace_period: '0s',
      init: true,
    };
    const compose = (STAGE: string) => ({
      '.devcontainer/compose.yaml': {
        name,
        services: {
          app: { ...base, environment: { STAGE } },
          db: { ...base, volumes: ['/data'], environment: { STAGE } },
          job: { ...base, command: 'echo ran' },
        },
      },
    });
    const config = {
      dockerComposeFile: 'compose.yaml',
      service: 'app',
      postCreateCommand: 'A=made; echo "$A" >/tmp/a',
    };
    const { shell, cli, write } = project({ [CONFIG]: config, ...compose('old') });
    expect((await shell('cat /tmp/a')).stdout).toBe('made\n');
    docker('exec', ofProject('db'), 'touch', '/data/rows');
    docker('stop', ofProject('db'));
    expect((await shell('true')).stderr).toBe('codex-devpod: Starting the stopped service db of My Shop\n');
    expect([docker('exec', ofProject('db'), 'ls', '/data'), docker('logs', ofProject('job'))]).toEqual(['rows', 'ran']);

    write(compose('new'));
    expect((await shell('true')).stderr).toContain('was made: .devcontainer/compose.yaml.');
    expect((await cli('rebuild', '--yes')).status).toBe(0);
    expect((await shell('echo $STAGE')).stdout).toBe('new\n');
    expect(docker('exec', ofProject('db'), 'sh', '-c', 'echo $STAGE $(ls /data)')).toBe('new rows');
  });

  test.runIf(canRunPodman || process.env.CI)('leaves a server running on Podman, and rebuilds there', async () => {
    const { host, folder, write, cli, shell } = project({});
    host.enter();
    const commands = { waitFor: 'onCreateCommand', onCreateCommand: 'true', postStartCommand: 'tail -f /dev/null' };
    write({ [CONFIG]: { ...BASE, ...commands, image: installPodman(host) } });
    expect((await cli('--runtime', 'podman', 'shell', '--', 'touch', '/mine')).status).toBe(0);
    const session = host.startCli(['shell', '--', 'sh', '-c', 'echo up; sleep 600'], { cwd: folder });
    await expect.poll(() => session.output.stdout, PATIENCE).toBe('up\n');
    expect((await cli('rebuild', '--yes')).stderr).toContain('is in use');
    session.child.kill();
    await session.done;
    const { stderr } = await cli('rebuild', '--yes');
    expect(stderr).toMatch(/volumes: \/mine\n.*Running programs:.*tail -f[^]*has a new container/);
    expect((await shell('ls /mine || echo gone')).stdout).toBe('gone\n');
    const [listed] = JSON.parse((await cli('ps', '--size', '--json')).stdout);
    expect(listed).toMatchObject({ location: folder, state: 'running', disk: { bytes: expect.any(Number) } });
    expect((await cli('down', '--yes')).stderr).toContain('Removed');
    expect((await cli('ps', '--json')).stdout).toBe('[]\n');
  });

  test('rebuilds a managed container, which keeps its home', async () => {
    const host = makeHost();
    const { folder } = plainProject(host, 'plain');
    const cli = (...args: string[]) => host.cli(['--yes', '--image', IMAGES.busybox, ...args], { cwd: folder });
    await cli('shell', '--', 'sh', '-c', 'touch ~/kept /tmp/lost');
    expect((await cli('rebuild')).stderr).toMatch(/It loses:[^]*\/tmp[^]*has a new container/);
    expect((await cli('shell', '--', 'sh', '-c', 'ls ~/kept /tmp/lost')).stdout).toMatch(/^\S+\/kept\n$/);
  });

  test('doctor names each property that has no effect', async () => {
    const unused = {
      postCreateComand: 'x',
      shutdownAction: 'stopContainer',
      hostRequirements: { cpus: 2 },
      service: 'a',
    };
    const { cli } = project({ [CONFIG]: { ...BASE, ...unused, init: true, privileged: true } });
    const { checks } = JSON.parse((await cli('doctor', '--json')).stdout);
    const { status, detail } = checks.find(({ name }: { name: string }) => name === 'Configuration');
    expect([status, detail.match(/^\S+/gm)]).toEqual([
      'warning',
      ['postCreateComand', 'shutdownAction', 'service', 'hostRequirements.cpus'],
    ]);
  });
});

describeWithDocker('rebuild on DevPod', () => {
  test('waits until no conversation is open there', async () => {
    const host = makeHost();
    const pod = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian), config: { remoteUser: 'dev' } });
    const steps = fixture(host, [{ run: 'touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done' }]);
    const turn = host.startCli([pod.workspace, ...FULL_ACCESS, ...steps, 'exec', 'go']);
    await expect.poll(() => docker('exec', pod.container, 'ls', '/tmp'), PATIENCE).toContain('began');
    const rebuild = () => host.cli([pod.workspace, 'rebuild', '--yes']);
    expect(await rebuild()).toMatchObject({ status: 1, stderr: expect.stringContaining('A conversation is open') });
    docker('exec', pod.container, 'touch', '/tmp/go');
    expect((await turn.done).status).toBe(0);
    expect(await rebuild()).toMatchObject({ status: 0, stderr: expect.stringContaining('/tmp/began') });
    expect(pod.containers()).not.toContain(pod.container);
  });
});
