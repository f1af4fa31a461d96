import { execFileSync, spawnSync } from 'node:child_process';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { findOnPath } from '../../lib/system/processes.ts';
import { docker, IMAGES } from './docker.ts';

const PODMAN = findOnPath('podman');
export const canRunPodman = PODMAN !== undefined && process.platform === 'linux' && process.getuid() === 0;

/** Puts a Podman on PATH that has its own storage and network namespace, and the BusyBox image. */
export function installPrivatePodman(host) {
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
