import { execFileSync, spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findOnPath } from '../../../lib/system/processes.ts';
import { findProject } from '../../../lib/workspace/devcontainer/project.ts';
import { enterHost, openWorkspace } from '../../support/devcontainer.ts';
import { describeWithDocker, docker, IMAGES } from '../../support/docker.ts';
import { expectWorkingLink } from '../../support/engine-checks.ts';

vi.mock('../../../lib/system/questions.ts', () => ({ canAsk: () => false }));

const PODMAN = findOnPath('podman');
const canRun = PODMAN !== undefined && process.platform === 'linux' && process.getuid() === 0;

/** Puts a Podman on PATH that has its own storage and network namespace, and the BusyBox image. */
function installPrivatePodman(host) {
  const home = path.join(host.root, 'podman');
  const settings = host.write({
    'podman/containers.conf':
      '[containers]\nnetns = "none"\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n',
  });
  const places = ['root', 'runroot', 'tmpdir', 'network-config-dir'].map((name) => `--${name} ${home}/${name}`);
  const options = `${places.join(' ')} --storage-driver vfs --cgroup-manager cgroupfs --events-backend file`;
  host.write(
    { 'bin/podman': `#!/bin/sh\nCONTAINERS_CONF=${settings} exec unshare --net ${PODMAN} ${options} "$@"\n` },
    0o755,
  );
  onTestFinished(() => void spawnSync('podman', ['rm', '--all', '--force', '--time', '0']));
  docker('save', '--output', `${home}/image.tar`, IMAGES.busybox);
  const loaded = execFileSync('podman', ['load', '--quiet', '--input', `${home}/image.tar`], { encoding: 'utf8' });
  return loaded.trim().split(' ').at(-1);
}

describeWithDocker('Podman', () => {
  test.runIf(canRun || process.env.CI)('starts a devcontainer, which `auto` and docker:NAME then find', async () => {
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
    const started = await openWorkspace({ workspace: folder, runtime: 'podman' });
    expect(started).toMatchObject({ directory: '/workspaces/my app', environment: { B: 'x=y' } });
    expect(await started.sh('id -un; cat /workspaces/*/file')).toBe('dev\nfrom the host');
    await expectWorkingLink(started.link);

    const found = await openWorkspace({ workspace: folder }, { mayStart: false });
    expect([found.runtime, found.target.key]).toEqual(['podman', (await findProject(folder)).key]);
    const named = await openWorkspace({ workspace: 'docker:app', runtime: 'podman' });
    expect([named.directory, await named.sh('id -un')]).toEqual(['/workspaces/my app', 'dev']);
    await expect(openWorkspace({ workspace: 'docker:other', runtime: 'podman' })).rejects.toThrow('no container other');
  });
});
