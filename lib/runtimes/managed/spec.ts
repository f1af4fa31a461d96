import { type ContainerSpec, nameWords } from '../../engines/spec.ts';
import { findCheckout } from '../../git/checkout.ts';
import { bytesOf } from '../../settings/forms.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { digestOf } from '../../system/digest.ts';
import { usageFailure } from '../../system/errors.ts';
import { isWithin, realPath } from '../../system/paths.ts';
import type { Bind } from '../../workspace/binds.ts';
import { type GitMode, gitMounts } from '../../workspace/git-mounts.ts';
import { sharedCodexMount } from '../../workspace/shared-codex.ts';
import { imageOf } from './image-names.ts';
import { START_HOOK } from './image.ts';
import type { ManagedProject } from './project.ts';
import { seccompProfile } from './seccomp.ts';
import { cpusAndMemory } from './settings.ts';
import { containerUser, HOME, USER_NAME, userMounts } from './user.ts';

const DEFAULTS = { 'pids-limit': '4096', 'tmp-size': '2g', 'shm-size': '1g' };

const HOOK_LOG = '/tmp/.codex-devpod-start.log';
const HOOK_STATUS = '/tmp/.codex-devpod-started';

// Process 1 is a shell that reaps orphans while it waits, so the engine's own init is not needed.
const MAIN = `trap 'exit 0' TERM
[ ! -x ${START_HOOK} ] || ${START_HOOK} >${HOOK_LOG} 2>&1
echo $? >${HOOK_STATUS}
while :; do sleep 86400 & wait $! || kill $!; done`;

/** A script that waits for the image's start hook, and ends with the hook's status and last lines. */
export const AWAIT_START = `until [ -s ${HOOK_STATUS} ]; do sleep 0.05; done
tail -n 10 ${HOOK_LOG} 2>/dev/null
exit "$(cat ${HOOK_STATUS})"`;

/** The mounts of the project, and those that git needs. */
export function projectMounts({ folder, directory }: ManagedProject, git: GitMode): Bind[] {
  const binds = [{ source: folder, target: directory }];
  const checkout = findCheckout(folder);
  return checkout ? [...binds, ...gitMounts(checkout, binds, git)] : binds;
}

export function containerSpec(
  project: ManagedProject,
  settings: ContainerSettings,
  labels: Record<string, string>,
  git: GitMode,
): ContainerSpec {
  const user = containerUser(project.folder);
  const spec = specWithoutMounts(project, settings, labels, user);
  return { ...spec, mounts: [...userMounts(project, user), sharedCodexMount(), ...projectMounts(project, git)] };
}

export function specWithoutMounts(
  project: ManagedProject,
  settings: ContainerSettings,
  labels: Record<string, string>,
  user: ContainerSpec['user'],
): ContainerSpec {
  const { seccomp, network, gpus, platform, rosetta = false } = settings;
  if (seccomp && isWithin(project.folder, realPath(seccomp))) {
    const fix = 'Keep it outside the project, or go back to ours with `--seccomp default`.';
    throw usageFailure(`The container could change its own seccomp profile, ${seccomp}.`, fix);
  }
  const limits = { ...DEFAULTS, ...settings };
  return {
    name: ['codex-devpod', ...nameWords(project.name, 30), digestOf(project.key, 8)].join('-'),
    image: imageOf(settings),
    labels,
    command: ['/bin/sh', '-c', MAIN],
    user,
    directory: project.directory,
    environment: { HOME, USER: USER_NAME },
    mounts: [],
    temporaryFolders: ['/tmp', '/var/tmp'],
    limits: {
      processes: Number(limits['pids-limit']),
      tmpBytes: bytesOf(limits['tmp-size']),
      sharedMemoryBytes: bytesOf(limits['shm-size']),
      ...cpusAndMemory(settings),
    },
    network: network === 'gate' ? 'none' : network,
    seccomp: seccompProfile(project, seccomp),
    gpus: gpus?.split(/, ?/) ?? [],
    platform,
    rosetta,
    dnsSearch: settings['dns-search'] ?? [],
  };
}
