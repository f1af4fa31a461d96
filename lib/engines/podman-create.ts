import type { EngineInfo } from './engine.ts';
import { type ContainerSpec, memoryLimit, mountOption, optional, pairs, refuseRosetta, volumeOption } from './spec.ts';

export function podmanCreateArguments(spec: ContainerSpec, { isRootless, memoryBytes }: EngineInfo): string[] {
  refuseRosetta(spec);
  const { user, limits } = spec;
  return [
    'create',
    '--pull=never',
    `--name=${spec.name}`,
    ...pairs('--label', spec.labels),
    `--entrypoint=${JSON.stringify(spec.command)}`,
    '--no-healthcheck',
    '--stop-signal=SIGTERM',
    `--user=${user.uid}:${user.gid}`,
    ...(isRootless ? ['--userns=keep-id'] : []),
    `--workdir=${spec.directory}`,
    // Podman would copy the host's proxy variables, passwords included.
    '--http-proxy=false',
    ...pairs('--env', spec.environment),
    '--cap-drop=all',
    '--security-opt=no-new-privileges',
    `--security-opt=seccomp=${spec.seccomp.file}`,
    // SELinux would close the project to the container, unless we relabelled the user's files.
    '--security-opt=label=disable',
    '--read-only',
    '--ipc=private',
    ...spec.mounts.map((bind) => `--mount=${mountOption(bind)}`),
    ...(spec.volumes ?? []).map((volume) => `--volume=${volumeOption(volume)}`),
    ...spec.temporaryFolders.map(
      (folder) => `--tmpfs=${folder}:rw,exec,nosuid,nodev,mode=1777,size=${limits.tmpBytes}`,
    ),
    `--pids-limit=${limits.processes}`,
    `--shm-size=${limits.sharedMemoryBytes}`,
    `--memory=${memoryLimit(limits, memoryBytes)}`,
    ...optional('--cpus', limits.cpus),
    ...optional('--network', spec.network),
    ...optional('--platform', spec.platform),
    ...spec.dnsSearch.map((domain) => `--dns-search=${domain}`),
    ...spec.gpus.map((gpu) => `--device=nvidia.com/gpu=${gpu}`),
    spec.image,
  ];
}
