import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { dockerEndpoint } from '../../lib/link/engine-endpoint.ts';
import { selectWorkspace } from '../../lib/runtimes/select.ts';
import { enterHost, openWorkspace } from '../support/devcontainer.ts';

/** A host with only the programs in its `bin`, and no engine behind its Docker socket. */
function hostWithoutDocker(...programs) {
  const host = enterHost();
  vi.stubEnv('PATH', host.bin);
  vi.stubEnv('DOCKER_HOST', `unix://${host.root}/none.sock`);
  if (!programs.includes('podman')) rmSync(path.join(host.bin, 'podman'));
  if (programs.includes('docker')) host.write({ 'bin/docker': '#!/bin/sh\nexit 1' }, 0o755);
  return host;
}

const select = (request) => selectWorkspace({ runtime: 'auto', ...request });

test.each([
  { workspace: 'ssh://far.invalid', runtime: 'docker' },
  { workspace: 'devpod:app', runtime: 'podman' },
  { workspace: 'docker:app', runtime: 'local' },
  { workspace: 'docker:app', config: '.devcontainer.json' },
  { workspace: 'docker:../images' },
  { workspace: 'devpod:' },
  { workspace: '' },
  { runtime: 'local', user: 'dev' },
  { config: 'package.json' },
])('%j is wrong usage', async (request) => {
  hostWithoutDocker();
  await expect(select(request)).rejects.toMatchObject({ code: 'usage' });
});

test('says what is missing: the folder, the configuration, the runtime or the engine', async () => {
  const host = hostWithoutDocker();
  const workspace = host.project({ image: 'a' });
  await expect(select({ workspace: 'mistyped' })).rejects.toThrow('There is no folder mistyped.');
  await expect(select({ workspace: host.bin })).rejects.toThrow('There is no devcontainer.json in');
  await expect(select({ workspace, config: `${workspace}/.devcontainer.json` })).rejects.toThrow('There is no file');
  await expect(select({ workspace })).rejects.toThrow('Found no Docker, Podman or DevPod');
  await expect(select({ workspace, runtime: 'podman' })).rejects.toThrow('Podman is not installed');
  host.write({ 'bin/docker': '' }, 0o755);
  await expect(select({ workspace })).rejects.toThrow(`Docker is not running at unix://${host.root}/none.sock`);
});

test('explains a socket that the user may not use, and a context that does not exist', () => {
  hostWithoutDocker('docker');
  const denied = Object.assign(new Error('connect EACCES'), { code: 'EACCES' });
  expect(dockerEndpoint().explain(denied).message).toContain('no permission');
  vi.stubEnv('DOCKER_HOST', undefined);
  vi.stubEnv('DOCKER_CONTEXT', 'gone');
  expect(dockerEndpoint).toThrow('no Docker context named gone');
});

test('`auto` takes the first engine that is ready, and its request finds the same workspace again', async () => {
  const folder = hostWithoutDocker('docker', 'podman').project({ image: 'a' });
  const config = path.join(folder, '.devcontainer/devcontainer.json');
  const target = await select({ config });
  expect(target.request).toEqual({ runtime: 'podman', workspace: folder, config });
  expect((await selectWorkspace(target.request)).key).toBe(target.key);
});

test('--runtime local needs no devcontainer and has a key of its own', async () => {
  const host = enterHost();
  const { abilities, directory, target, sh } = await openWorkspace({
    workspace: host.root,
    runtime: 'local',
    workdir: 'bin',
  });
  expect([abilities.isHost, directory, target.key]).toEqual([true, host.bin, `local:${host.root}`]);
  expect(await sh('echo "$HOME"')).toBe(host.home);
});
