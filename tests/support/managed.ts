import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { docker } from './docker.ts';

/** A git repository with no devcontainer. Its managed container is removed when the test ends. */
export function plainProject(host, name = 'my app') {
  const folder = path.dirname(host.write({ [`${name}/file`]: 'from the host\n' }));
  execFileSync('git', ['init', '--quiet', folder]);
  return { folder, directory: `/workspaces/${name}`, containers: managedContainers(folder) };
}

export function managedContainers(folder) {
  const filter = `label=codex-devpod.folder=${folder}`;
  const list = () => docker('ps', '--all', '--quiet', '--filter', filter).split('\n').filter(Boolean);
  onTestFinished(() => list().forEach((id) => docker('rm', '--force', id)));
  return list;
}

/** Prints what `HARDENED` expects, with any image's tools. */
export const HARDENING_PROBE = `
id -un; [ "$(id -u)" != 0 ] && echo not root
grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status | tr -d '\\t'
grep -q '^[^ ]* / [^ ]* ro,' /proc/mounts && echo read-only root
grep -q codex-devpod /workspaces/*/.git/config && echo own git
for folder in "$HOME" /tmp; do echo 'echo runs' >"$folder/p" && chmod +x "$folder/p" && "$folder/p"; done
echo more >>file && cat file
env | grep -i proxy; ls /sys/class/net | grep eth
df -k /tmp /dev/shm | awk 'NR > 1 { print $2 }'`;

export const PROBED_SETTINGS = { network: 'none', 'tmp-size': '64m', 'shm-size': '32 MiB', 'pids-limit': '300' };

export const HARDENED = `codex
not root
CapBnd:0000000000000000
NoNewPrivs:1
read-only root
own git
runs
runs
from the host
more
65536
32768`;
