import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { appleEngine } from '../../lib/engines/apple.ts';
import { selectWorkspace } from '../../lib/runtimes/select.ts';
import { enterHost, openWorkspace, YES } from '../support/devcontainer.ts';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { expectWorkingLink } from '../support/engine-checks.ts';
import { ROOT } from '../support/host.ts';
import { HARDENED, HARDENING_PROBE, managedContainers, plainProject, PROBED_SETTINGS } from '../support/managed.ts';
import { makeRepository } from '../worktree/setup.ts';

vi.mock('../../lib/engines/apple.ts', async (real) => ({ ...(await real()), suitsApple: () => true }));

function installStandIn(host) {
  const standIn = `${ROOT}/tests/support/apple-stand-in.js`;
  host.write({ 'bin/container': `#!/bin/sh\nexec '${process.execPath}' '${standIn}' "$@"\n` }, 0o755);
}

describeWithDocker("Apple's runtime, as a stand-in", () => {
  test('is preferred, and gives a managed container the same guarantees', async () => {
    const host = enterHost({ https_proxy: 'http://user:secret@proxy.example' });
    installStandIn(host);
    const { folder } = plainProject(host);
    const own = {
      cpus: '3',
      memory: '1.5g',
      platform: 'linux/amd64',
      rosetta: true,
      'dns-search': ['a.test', 'b.test'],
    };
    const container = { image: IMAGES.debian, ...PROBED_SETTINGS, ...own };
    const { target, link, sh } = await openWorkspace({ workspace: folder, container }, YES);
    expect([target.request.runtime, await sh(HARDENING_PROBE)]).toEqual(['container', HARDENED]);
    await expectWorkingLink(link);
    const calls = readFileSync(`${host.home}/apple-calls`, 'utf8');
    expect(calls).toContain('--ulimit=nproc=300:300 --shm-size=32M --memory=1536M --cpus=3');
    expect(calls).toContain('--platform=linux/amd64 --rosetta --dns-search=a.test --dns-search=b.test');

    const engine = appleEngine();
    const [{ id }] = await engine.list(`codex-devpod.folder=${folder}`);
    await engine.stop(id);
    expect(await engine.inspect(id)).toMatchObject({ state: 'stopped', directory: '/workspaces/my app' });
    await expect(openWorkspace({ workspace: folder, container: { gpus: 'all' } })).rejects.toThrow('has no GPUs');
    expect(await engine.inspect(id)).toBeUndefined();
  });

  test('runs a worktree, whose `.git` is a file, and brings its commit to the host', async () => {
    const { host, main, sh, inside, folderOf } = makeRepository();
    installStandIn(host);
    managedContainers(folderOf('topic'));
    const args = ['--runtime', 'container', '--yes', '--image', IMAGES.debian];
    const script = 'cat notes.txt; id -un; touch ~/kept new; git add new; git commit -qm Second';
    expect(await inside('topic', script, args)).toBe('one\ncodex');
    expect(sh(main, 'git log -1 --format=%s topic')).toBe('Second');
  });

  test('is passed over for what it cannot do, and is an error when asked for in vain', async () => {
    const host = enterHost();
    const { folder } = plainProject(host);
    const runtimeOf = async (request) =>
      (await selectWorkspace({ runtime: 'auto', workspace: folder, ...request })).request.runtime;
    await expect(runtimeOf({ runtime: 'container' })).rejects.toThrow("Apple's container is not installed");
    installStandIn(host);
    expect(await runtimeOf({ container: { gpus: 'all' } })).toBe('docker');
    const workspace = host.project({ image: 'any' }, {}, 'other');
    expect(await runtimeOf({ workspace })).toBe('docker');
    await expect(runtimeOf({ workspace, runtime: 'container' })).rejects.toThrow("with Apple's runtime");
    for (const [variable, value, problem] of [
      ['APPLE_VERSION', '0.12.3', 'version 1.0 or later'],
      ['APPLE_STOPPED', '1', 'is not working'],
    ]) {
      vi.stubEnv(variable, value);
      expect(await runtimeOf({})).toBe('docker');
      await expect(runtimeOf({ runtime: 'container' })).rejects.toThrow(problem);
    }
  });
});
