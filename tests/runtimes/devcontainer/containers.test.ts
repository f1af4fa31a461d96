import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { projectSources } from '../../../lib/runtimes/devcontainer/layout.ts';
import { findProject } from '../../../lib/runtimes/devcontainer/project.ts';
import { substitute } from '../../../lib/runtimes/devcontainer/variables.ts';
import { selectWorkspace } from '../../../lib/runtimes/select.ts';
import { workspaceStateFolder } from '../../../lib/workspace/memory.ts';
import { devcontainer, enterHost, openWorkspace, YES } from '../../support/devcontainer.ts';
import { describeWithDocker, docker, IMAGES, removeContainersOf, startContainer } from '../../support/docker.ts';

const BASE = { image: IMAGES.busybox, updateRemoteUserUID: false, userEnvProbe: 'none' };
const containersOf = (folder) =>
  docker('ps', '--all', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`).split('\n').filter(Boolean);

function makeProject(host, config, ...rest) {
  const folder = host.project(config, ...rest);
  removeContainersOf(folder);
  return folder;
}

describeWithDocker('devcontainers on Docker', () => {
  test.runIf(process.platform === 'linux')('names the settings that are too long for a command line', async () => {
    const folder = makeProject(enterHost(), { ...BASE, customizations: { editor: 'x'.repeat(140_000) } });
    await expect(openWorkspace({ workspace: folder }, YES)).rejects.toMatchObject({
      fix: expect.stringContaining('Shorten "customizations"'),
    });
  });

  test.each([
    ['in a git repository', {}],
    ['with its own folder', { workspaceFolder: '/src/${localWorkspaceFolderBasename}/${localEnv:UNSET:x}' }],
    ['with Compose', { dockerComposeFile: 'compose.yaml', service: 'app' }],
  ])('resolves a configuration %s as `devcontainer read-configuration` does', async (_name, config) => {
    const host = enterHost({ SET: 'a $& b', EMPTY: '' });
    const name = [
      '${localEnv:SET} ${env:SET:no} ${localEnv:EMPTY:no} ${localEnv:UNSET} ${localEnv:UNSET:http://cut} ${unknown}',
      '${localWorkspaceFolder} ${containerWorkspaceFolder} ${containerWorkspaceFolderBasename} ${containerEnv:A}',
    ].join(' ');
    const folder = host.project({ ...BASE, ...config, name }, {}, 'repo/sub/my äpp');
    execFileSync('git', ['init', '--quiet', path.join(host.root, 'repo')]);
    const { configuration, workspace } = JSON.parse(devcontainer('read-configuration', folder));
    const project = await findProject(folder);
    const sources = projectSources(project, process.env);
    expect(configuration).toMatchObject(substitute(project.config, sources));
    expect(sources.containerFolder).toBe(workspace.workspaceFolder);
  });

  test('two first starts make one container, set up in full, with approved variables only', async () => {
    const host = enterHost({ WANTED: 'made-up-wanted', OTHER: 'made-up-other' });
    const folder = makeProject(host, {
      ...BASE,
      remoteUser: 'dev',
      containerEnv: { GIVEN: '${localEnv:WANTED}' },
      initializeCommand: 'env >>initialized',
      postCreateCommand: 'sleep 1; echo once >>/tmp/created',
    });
    const first = [openWorkspace({ workspace: folder }, YES), openWorkspace({ workspace: folder }, YES)];
    await vi.waitUntil(() => docker('ps', '-q', '--filter', `label=devcontainer.local_folder=${folder}`), 60_000);
    const seen = [...first, openWorkspace({ workspace: folder })].map(async (opening) =>
      (await opening).sh('echo $(id -un) $GIVEN $(cat /tmp/created)'),
    );
    expect(await Promise.all(seen)).toEqual(Array(3).fill('dev made-up-wanted once'));
    expect(containersOf(folder)).toHaveLength(1);
    await vi.waitUntil(() => spawnSync('pgrep', ['-f', folder]).status === 1, 40_000);
    expect(readFileSync(path.join(folder, 'initialized'), 'utf8')).not.toContain('made-up-other');
    const { directory, hostFolder, sh, target } = await first[0];
    expect({ directory, hostFolder }).toEqual({ directory: '/workspaces/my app', hostFolder: folder });
    expect(await sh('ls "/workspaces/my app"')).toBe('initialized');

    docker('kill', ...containersOf(folder));
    await expect(target.open({ mayStart: false })).rejects.toMatchObject({ code: 'not-running' });
    expect(await (await openWorkspace(target.request)).sh('cat /tmp/created')).toBe('once');
  });

  test('attaches as `devcontainer exec` does to a container that it started through a link, running no program', async () => {
    const host = enterHost();
    const remoteEnv = { PATH: '${containerEnv:PATH}:${containerWorkspaceFolder}', GONE: null };
    const folder = host.project({ ...BASE, remoteUser: 'dev', remoteEnv, containerEnv: { ID: '${devcontainerId}' } });
    const link = path.join(host.root, 'link');
    symlinkSync(folder, link);
    removeContainersOf(link);
    devcontainer('up', link);
    const expected = devcontainer('exec', link, 'sh', '-c', 'id -un; pwd; echo "$PATH"; echo "$ID"');

    host.project({ ...BASE, remoteEnv: { ADDED: '${devcontainerId}' } });
    host.write({ 'bin/devpod': `#!/bin/sh\necho devpod >>${host.root}/calls` }, 0o755);
    vi.stubEnv('PATH', host.bin);
    const { sh, directory, environment } = await openWorkspace({ workspace: folder });
    vi.stubEnv('PATH', host.env.PATH);
    expect([await sh('id -un'), directory, environment.PATH, environment.ADDED].join('\n')).toBe(expected);
    expect(environment.GONE).toBeNull();
    expect(existsSync(path.join(host.root, 'calls'))).toBe(false);
    expect(host.said()).toMatch(/^codex-devpod: Changed since the container.*\n$/);
  });

  test("passes over DevPod's containers and those of another configuration", async () => {
    const folder = enterHost().project(BASE);
    const label = `--label=devcontainer.local_folder=${folder}`;
    const devpods = startContainer(IMAGES.busybox, label, '--label=dev.containers.id=x');
    startContainer(IMAGES.busybox, label, `--label=devcontainer.config_file=${folder}/.devcontainer.json`);
    await expect(openWorkspace({ workspace: folder }, { mayStart: false })).rejects.toThrow('not running');
    await expect(openWorkspace({ workspace: `docker:${devpods}` })).rejects.toThrow('belongs to a DevPod');
  });

  test('what an image and a Feature ask for needs approval too', async () => {
    const host = enterHost({ TOKEN: 'made-up-token' });
    const metadata = [{ capAdd: ['SYS_PTRACE'], containerEnv: { T: '${localEnv:TOKEN}' } }];
    const base = startContainer(IMAGES.busybox, `--label=devcontainer.metadata=${JSON.stringify(metadata)}`);
    const image = `codex-devpod-test-labelled:${base.slice(0, 12)}`;
    docker('commit', base, image);
    onTestFinished(() => void docker('rmi', '--force', image));
    const mounts = [{ type: 'bind', source: '/srv', target: '/x' }];
    const folder = makeProject(
      host,
      { ...BASE, image, features: { './tool': {} } },
      {
        '.devcontainer/tool/devcontainer-feature.json': { id: 'tool', version: '1.0.0', privileged: true, mounts },
        '.devcontainer/tool/install.sh': '',
      },
    );
    await expect(openWorkspace({ workspace: folder })).rejects.toThrow(/TOKEN[^]*privileged[^]*SYS_PTRACE[^]*\/srv/);
    expect(containersOf(folder)).toEqual([]);

    host.project({ ...BASE, image });
    expect(await (await openWorkspace({ workspace: folder }, YES)).sh('echo $T')).toBe('made-up-token');
  });

  test('a failed set-up shows its cause, and leaves no container and no file in the project', async () => {
    const postCreateCommand = 'echo no $((6 * 7)) for ${localEnv:TOKEN}; exit 3';
    const folder = makeProject(enterHost({ TOKEN: 'made-up-token' }), { ...BASE, postCreateCommand });
    await expect(openWorkspace({ workspace: folder }, YES)).rejects.toThrow(/postCreateCommand[^]*no 42 for <TOKEN>/);
    expect(containersOf(folder)).toEqual([]);
    expect(readdirSync(folder, { recursive: true })).toEqual(['.devcontainer', '.devcontainer/devcontainer.json']);
  });

  test('after a start that was cut short, the set-up is finished before attaching', async () => {
    const host = enterHost();
    const folder = makeProject(host, { ...BASE, postCreateCommand: 'touch /tmp/created' });
    devcontainer('up', folder, '--skip-post-create');
    const { key } = await findProject(folder);
    host.write({ [path.join(workspaceStateFolder(key), 'docker-starting')]: '' });
    expect(await (await openWorkspace({ workspace: folder })).sh('ls /tmp')).toBe('created');
    expect(host.said()).toContain('was cut short');
  });

  test('two Compose projects in folders of one name each get their own container and no unapproved variable', async () => {
    const host = enterHost({ TOKEN: 'made-up-token' });
    const app = { image: IMAGES.busybox, command: 'sleep 600', network_mode: 'none', volumes: ['..:/w'] };
    const config = { dockerComposeFile: 'compose.yaml', service: 'app', workspaceFolder: '/w', userEnvProbe: 'none' };
    for (const parent of ['one', 'two']) {
      const services = { app: { ...app, environment: ['TOKEN'] } };
      const files = { '.devcontainer/compose.yaml': { services }, which: parent };
      const folder = makeProject(host, config, files, `${parent}/${path.basename(host.root)}`);
      const { sh, directory } = await openWorkspace({ workspace: folder });
      expect([directory, await sh('cat /w/which; echo "$TOKEN"')]).toEqual(['/w', parent]);
      const again = await selectWorkspace({ runtime: 'auto', workspace: folder });
      await (await again.open({ mayStart: false })).link.close();
    }
    expect(host.said().match(/Not passing TOKEN/g)).toHaveLength(2);
  });
});
