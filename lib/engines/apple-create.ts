import { Failure } from '../system/errors.ts';
import { type ContainerSpec, optional, pairs } from './spec.ts';

/** Apple's runtime has no no-new-privileges option, so every command starts with these words. */
export const NO_NEW_PRIVILEGES = ['setpriv', '--no-new-privs'] as const;
/** A virtual machine gets 1 GiB unless told, which is too little for a build. */
const DEFAULT_MEMORY_BYTES = 4 * 2 ** 30;

export function appleCreateArguments(spec: ContainerSpec): string[] {
  const { user, limits, mounts } = spec;
  if (spec.gpus.length > 0) throw unsupported('has no GPUs');
  if (!spec.seccomp.isOurs) throw unsupported('takes no seccomp profile');
  // The runtime's options cannot escape these characters.
  const unspellable =
    mounts.flatMap(({ source, target }) => [source, target]).find((file) => file.includes(':')) ??
    Object.values(spec.labels).find((value) => value.includes('='));
  if (unspellable !== undefined) throw unsupported(`cannot take a path with ":" or "=" in it, such as ${unspellable}`);
  const [entryPoint, ...command] = [...NO_NEW_PRIVILEGES, ...spec.command];
  return [
    'create',
    `--name=${spec.name}`,
    ...pairs('--label', spec.labels),
    `--entrypoint=${entryPoint}`,
    `--user=${user.uid}:${user.gid}`,
    `--workdir=${spec.directory}`,
    ...pairs('--env', spec.environment),
    '--cap-drop=ALL',
    '--read-only',
    // Unlike --mount, --volume takes files as well as folders.
    ...mounts.map(({ source, target, isReadOnly }) => `--volume=${source}:${target}${isReadOnly ? ':ro' : ''}`),
    ...spec.temporaryFolders.map(
      (at) => `--mount=type=tmpfs,target=${at},size=${mebibytes(limits.tmpBytes)},mode=1777`,
    ),
    `--ulimit=nproc=${limits.processes}:${limits.processes}`,
    `--shm-size=${mebibytes(limits.sharedMemoryBytes)}`,
    `--memory=${mebibytes(limits.memoryBytes ?? DEFAULT_MEMORY_BYTES)}`,
    ...optional('--cpus', wholeCpus(limits.cpus)),
    ...optional('--network', spec.network),
    ...optional('--platform', spec.platform),
    ...(spec.rosetta ? ['--rosetta'] : []),
    ...spec.dnsSearch.map((domain) => `--dns-search=${domain}`),
    spec.image,
    ...command,
  ];
}

export function mebibytes(bytes: number | undefined): string | undefined {
  return bytes === undefined ? undefined : `${Math.floor(bytes / 2 ** 20)}M`;
}

export function wholeCpus(cpus: number | undefined): number | undefined {
  if (cpus !== undefined && !Number.isInteger(cpus)) throw unsupported(`gives whole CPUs only, not ${cpus}`);
  return cpus;
}

export function unsupported(limit: string): Failure {
  return new Failure('unsupported', `Apple's runtime ${limit}.`, { fix: 'Add --runtime docker or --runtime podman.' });
}
