import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { workspaceStateFolder } from '../../lib/workspace/memory.ts';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, hasImages, IMAGES, startContainer } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { openTerminal } from '../support/terminal.ts';
import { containerWorkspace, devcontainerProject } from '../support/turns.ts';
import { listed, warmCommands } from '../support/warm.ts';

const stateOf = (id) => docker('inspect', '--format', '{{.State.Status}}', id);
const unique = (name) => `${name}${randomBytes(4).toString('hex')}`;
const COMMIT = 'git -c safe.directory=* -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m'.split(
  ' ',
);

it('lists the rest when an engine does not answer, and refuses wrong usage', async () => {
  const host = makeHost();
  const socket = path.join(host.root, 'silent.sock');
  const silent = createServer().listen(socket);
  onTestFinished(() => void silent.close());
  const options = { env: { DOCKER_HOST: `unix://${socket}` } };
  await warmCommands(host, ['--runtime', 'local'], { options }).leaveTurn('On the host');
  const { status, stdout, stderr } = await host.cli(['ps'], options);
  expect([status, stderr]).toEqual([0, expect.stringContaining('may be incomplete. The engine docker did not answer')]);
  expect(stdout).toMatch(/connected +working \w{8} /);
  expect((await host.cli(['stop', '--all', 'shop'])).status).toBe(2);
});

describeWithDocker('ps, stop and down', () => {
  it('cover a Compose project, ask before a turn ends, and keep git work and named volumes', async () => {
    const host = makeHost();
    const name = unique('shop');
    const config = {
      image: undefined,
      dockerComposeFile: 'compose.yaml',
      service: 'app',
      workspaceFolder: '/w',
      runServices: ['app', 'db'],
    };
    const { folder, container } = await devcontainerProject(host, config, name);
    const idle = { image: IMAGES.busybox, command: 'sleep 600', init: true };
    const services = {
      app: { ...idle, image: await imageWithCodex(IMAGES.debian), volumes: ['..:/w'] },
      db: { ...idle, volumes: ['data:/data', '/unnamed'], expose: [80], ports: ['127.0.0.1::80'] },
      theirs: idle,
    };
    const file = host.write({ [`${folder}/.devcontainer/compose.yaml`]: { services, volumes: { data: {} } } });
    const compose = ['compose', '--project-name', `${name}_devcontainer`, '--file', file];
    onTestFinished(() => void spawnSync('docker', [...compose, 'down', '--volumes', '--timeout', '0']));
    const service = (wanted) => docker(...compose, 'ps', '--all', '--quiet', wanted);
    const git = (...args) => execFileSync('git', ['-C', folder, ...args], { encoding: 'utf8' }).trim();
    git('init', '-q');
    git(...COMMIT.slice(1), 'first');
    const { server, exec, leaveTurn } = warmCommands(host, ['-w', folder]);
    const configFile = `${folder}/.devcontainer/devcontainer.json`;
    const sound = readFileSync(configFile, 'utf8');
    host.write({ [configFile]: { ...JSON.parse(sound), onCreateCommand: 'false' } });
    expect((await exec('--yes')).status).toBe(1);
    expect((await host.cli(['ps'])).stdout).toMatch(/ removed .*\n- db +running/);
    host.write({ [configFile]: sound });
    const first = await server('--yes');
    expect(await server('--yes')).toBe(first);
    docker(...compose, 'up', '--detach', '--no-deps', 'theirs');
    docker('exec', service('db'), 'sh', '-c', 'head -c 2000000 /dev/zero >/filled; touch /data/rows');
    docker('stop', '--time', '0', service('db'));
    expect((await exec('--yes')).stderr).toContain('Starting the stopped service db');

    await leaveTurn('Long job');
    const [row] = await listed(host, '--size');
    expect(row).toMatchObject({ name, location: folder, ours: true, state: 'running', activity: 'working' });
    expect(row.containers.map((one) => one.service)).toEqual(['app', 'db']);
    expect(row.disk.bytes).toBeGreaterThan(2e6);
    const port = docker('port', service('db'), '80').split(':')[1];
    expect((await host.cli(['ps'])).stdout).toMatch(new RegExp(`working \\w{8} .* MB .*\\n- db +running +${port}->80`));
    expect(await listed(makeHost({ PATH: host.env.PATH }))).toEqual([]);

    for (const command of ['stop', 'rebuild']) {
      const refused = await host.cli([command], { cwd: folder, env: { CODEX_DEVPOD_YES: 'true' } });
      expect([refused.status, refused.stderr]).toEqual([1, expect.stringMatching(/"Long job" .* left running/)]);
    }
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start('stop');
    await terminal.waitFor('Go on?');
    terminal.press('y', 'Enter');
    await terminal.waitFor(/Another tool made \S+theirs/);
    expect([container(), service('db'), service('theirs')].map(stateOf)).toEqual(['exited', 'exited', 'running']);
    expect((await host.cli(['sessions'])).stdout).toMatch(/Long job.*interrupted/);

    docker('start', container());
    docker('exec', '--user', 'dev', '--workdir', '/w', container(), ...COMMIT, 'with no session');
    const unagreed = await host.cli(['down', name], { cwd: host.home });
    expect(unagreed.stderr).toMatch(/db: Files written .*: \/filled\n.*db: The contents of volumes .*: \/unnamed/);
    expect([unagreed.status, stateOf(container())]).toEqual([1, 'running']);
    expect((await host.cli(['down', '--all', '--yes'])).status).toBe(0);
    expect([container(), service('db'), stateOf(service('theirs'))]).toEqual(['', '', 'running']);
    expect(git('log', '-1', '--format=%s')).toBe('with no session');
    expect(docker('run', '--rm', '--volume', `${name}_devcontainer_data:/data`, IMAGES.busybox, 'ls', '/data')).toBe(
      'rows',
    );
  });

  it("end only our sessions in another's container, and know one that version 0.1.0 made", async () => {
    const host = makeHost();
    const named = await containerWorkspace();
    const { folder } = await devcontainerProject(host);
    const labelsFor = (place) =>
      [`local_folder=${place}`, `config_file=${place}/.devcontainer/devcontainer.json`].map(
        (label) => `--label=devcontainer.${label}`,
      );
    const editors = startContainer(
      await imageWithCodex(IMAGES.debian),
      ...labelsFor(folder),
      '-v',
      `${folder}:/workspaces/my app`,
    );
    const { server, leaveTurn } = warmCommands(host, named.select);
    expect(await server()).toBe(await server());
    await Promise.all([leaveTurn('Named'), warmCommands(host, ['-w', folder]).server()]);

    const old = path.join(host.root, 'old');
    host.enter();
    const state = workspaceStateFolder(`project:${JSON.stringify([old, '.devcontainer/devcontainer.json'])}`);
    host.write({ 'old/.git/worktrees/codex-devpod-placeholder/locked': '', [`${state}/docker`]: '' });
    const legacy = startContainer(
      IMAGES.busybox,
      ...labelsFor(old),
      '-v',
      `${old}/.git/worktrees:/w/.git/worktrees:ro`,
    );
    const facts = (await listed(host)).map(({ ours, activity, state }) => [ours, activity, state]);
    expect(facts).toEqual([
      [false, 'working', 'connected'],
      [false, 'warm', 'running'],
      [true, null, 'running'],
    ]);

    const { status, stderr } = await host.cli(['down', '--all', '--yes']);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/Another tool made .*`docker rm --force /)]);
    expect([named.container, editors].map(stateOf)).toEqual(['running', 'running']);
    expect(docker('ps', '--all', '--quiet', '--filter', `id=${legacy}`)).toBe('');
    expect(await listed(host)).toEqual([]);
  });

  it('go through DevPod, which deletes only a workspace that we created', async () => {
    const host = makeHost();
    const pod = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    const { folder } = await devcontainerProject(host, {}, 'ours');
    expect((await host.cli(['--runtime', 'devpod', '-w', folder, 'shell', '--', 'touch', '/tmp/note'])).status).toBe(0);
    expect(await listed(host)).toMatchObject([{ runtime: 'devpod', location: folder, state: 'running' }]);
    expect((await host.cli(['down', folder])).stderr).toMatch(/Lost with the container of ours-\w+:\n.*\/tmp\/note/);
    await host.cli(['down', '--all', '--yes']);
    expect([pod.containers(), stateOf(pod.container)]).toEqual([[pod.container], 'running']);
    expect((await host.cli(['down', 'pod'])).stderr).toMatch(/Stopped pod.\n.*run `devpod delete pod`/);
    expect(stateOf(pod.container)).toBe('exited');
    const verbs = pod.calls().map(({ args }) => args[0]);
    expect(verbs.filter((verb) => ['stop', 'delete'].includes(verb))).toEqual(['delete', 'stop']);
  });
});

describeWithDocker('clean', () => {
  it('removes the devcontainers of folders that are gone, and the images that we built and nothing uses', async () => {
    const host = makeHost();
    const { folder, container } = await devcontainerProject(host, {
      image: undefined,
      build: { dockerfile: 'Dockerfile' },
    });
    const build = async (...command) => {
      const text = `FROM ${IMAGES.busybox}\nRUN head -c 3000000 /dev/zero >/${unique('blob')}\n`;
      host.write({ [`${folder}/.devcontainer/Dockerfile`]: text });
      expect((await host.cli(command, { cwd: folder })).status).toBe(0);
      const image = docker('inspect', '--format', '{{.Image}}', container());
      onTestFinished(() => void spawnSync('docker', ['rmi', '--force', image]));
      return image;
    };
    const clean = async (...more) => (await host.cli(['clean', ...more])).stdout;
    const images = [await build('shell', '--', 'true'), await build('rebuild', '--yes')];
    const present = () => images.map((image) => hasImages(image));
    const tag = unique('codex-devpod-test-kept:');
    docker('tag', images[0], tag);
    expect(await clean('--dry-run')).not.toContain('Images');
    docker('tag', IMAGES.busybox, tag);
    docker('rmi', tag);
    expect(await clean('--dry-run')).toContain('3 MB  Images of devcontainers');
    expect(present()).toEqual([true, true]);

    renameSync(folder, `${folder} moved`);
    expect(await clean()).toContain(`kept  The devcontainer of my app: ${folder} is gone`);
    expect(present()).toEqual([false, true]);
    expect(await clean('--yes', '--dry-run')).toMatch(/The devcontainer of my app\n +3 MB {2}Images/);
    expect(stateOf(container())).toBe('running');
    await clean('--yes');
    expect([container(), ...present(), hasImages(IMAGES.busybox)]).toEqual(['', false, false, true]);
  });
});
