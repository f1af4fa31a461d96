import { execFileSync, spawnSync } from 'node:child_process';
import { describe, onTestFinished } from 'vitest';

/** Both have a user `dev` (uid 1000). Debian has bash, git and sshd; BusyBox has nothing else. */
export const IMAGES = { debian: 'codex-devpod-test:debian', busybox: 'codex-devpod-test:busybox' };

export function docker(...args: string[]) {
  return execFileSync('docker', args, { encoding: 'utf8', maxBuffer: 2 ** 28, stdio: 'pipe' }).trim();
}

const isReady = spawnSync('docker', ['image', 'inspect', ...Object.values(IMAGES)]).status === 0;

/** `describe` for suites that need Docker and the test images. They may be skipped on a user's machine, never in CI. */
export function describeWithDocker(name: string, suite: () => void) {
  if (isReady) return describe(name, suite);
  if (process.env.CI) throw new Error(`"${name}" needs Docker and the test images, and may not be skipped in CI`);
  console.warn(`Skipped "${name}": it needs Docker and the images that .ci/images makes.`);
  return describe.skip(name, suite);
}

/** A running container that is removed when the test ends. Returns its id. */
export function startContainer(image: string, ...runArgs: string[]) {
  const id = docker('run', '--detach', '--init', ...runArgs, image, 'sleep', '3600');
  onTestFinished(() => void spawnSync('docker', ['rm', '--force', '--volumes', id]));
  return id;
}

/** Removes, when the test ends, whichever containers were made for this project folder. */
export function removeContainersOf(folder: string) {
  onTestFinished(() => {
    const ids = docker('ps', '--all', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);
    if (ids) docker('rm', '--force', '--volumes', ...ids.split('\n'));
  });
}
