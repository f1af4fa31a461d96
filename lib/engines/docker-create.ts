import type { EngineApi } from '../link/engine-api.ts';
import { readText } from '../system/files.ts';
import type { EngineInfo } from './engine.ts';
import { type ContainerSpec, memoryLimit, refuseRosetta, volumeOption } from './spec.ts';

/** Uses the API, because `docker create` would add the proxies from its settings, passwords included. */
export async function createContainer(api: EngineApi, spec: ContainerSpec, info: EngineInfo): Promise<string> {
  refuseRosetta(spec);
  const query = new URLSearchParams({ name: spec.name, ...(spec.platform && { platform: spec.platform }) });
  const { Id } = await api.call<{ Id: string }>('POST', `/containers/create?${query.toString()}`, {
    Image: spec.image,
    Labels: spec.labels,
    Entrypoint: spec.command,
    Cmd: [],
    Healthcheck: { Test: ['NONE'] },
    StopSignal: 'SIGTERM',
    // In rootless Docker, 0 is the only id that stands for the host's user.
    User: info.isRootless ? '0:0' : `${spec.user.uid}:${spec.user.gid}`,
    WorkingDir: spec.directory,
    Env: Object.entries(spec.environment).map(([name, value]) => `${name}=${value}`),
    HostConfig: hostConfig(spec, info),
  });
  return Id;
}

function hostConfig(
  { mounts, volumes, temporaryFolders, limits, network, seccomp, gpus, dnsSearch }: ContainerSpec,
  info: EngineInfo,
): object {
  const tmpfs = `rw,exec,nosuid,nodev,mode=1777,size=${limits.tmpBytes}`;
  const devices = gpus.includes('all') ? { Count: -1 } : { DeviceIDs: gpus };
  // SELinux would close the project to the container, unless we relabelled the user's files.
  const labelling = info.hasSelinux ? ['label=disable'] : [];
  return {
    CapDrop: ['ALL'],
    SecurityOpt: ['no-new-privileges', `seccomp=${readText(seccomp.file) ?? ''}`, ...labelling],
    ReadonlyRootfs: true,
    IpcMode: 'private',
    Mounts: mounts.map((bind) => ({
      Type: 'bind',
      Source: bind.source,
      Target: bind.target,
      ReadOnly: bind.isReadOnly,
    })),
    Binds: volumes?.map(volumeOption),
    Tmpfs: Object.fromEntries(temporaryFolders.map((folder) => [folder, tmpfs])),
    PidsLimit: limits.processes,
    ShmSize: limits.sharedMemoryBytes,
    Memory: memoryLimit(limits, info.memoryBytes),
    NanoCpus: limits.cpus && Math.round(limits.cpus * 1e9),
    NetworkMode: network,
    DnsSearch: dnsSearch,
    DeviceRequests: gpus.length > 0 ? [{ ...devices, Capabilities: [['gpu']] }] : [],
  };
}
