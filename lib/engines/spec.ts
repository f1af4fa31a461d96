import { totalmem } from 'node:os';
import { usageFailure } from '../system/errors.ts';
import type { Bind } from '../workspace/binds.ts';

export const STOP_GRACE_SECONDS = 5;

/**
 * A container of our own, in no engine's terms. Whatever the fields say, the container has no capabilities, gains no
 * privileges, has a read-only root and private IPC, and gets no variable of the host's.
 */
export interface ContainerSpec {
  name: string;
  image: string;
  labels: Record<string, string>;
  /** Process 1. It replaces the image's entry point and command. */
  command: [string, ...string[]];
  /** The ids as the host sees them: they own what the container writes to a mount. */
  user: { uid: number; gid: number };
  directory: string;
  environment: Record<string, string>;
  /** Files and folders. A mount inside another comes after the outer one. */
  mounts: Bind[];
  /** Only Docker and Podman take these. */
  volumes?: Volume[];
  /** Folders in memory that anyone may write to and run programs from, each of at most `limits.tmpBytes`. */
  temporaryFolders: string[];
  limits: { processes: number; tmpBytes: number; sharedMemoryBytes: number; memoryBytes?: number; cpus?: number };
  /** `none`, or the name of a network of the engine's. Undefined: the engine's default. */
  network?: string;
  /** A profile on the host. An engine that gives each container a kernel of its own can do without ours. */
  seccomp: { file: string; isOurs: boolean };
  /** `all`, or the numbers or ids of devices. */
  gpus: string[];
  platform?: string;
  rosetta: boolean;
  dnsSearch: string[];
}

/** A named volume, which the engine makes if there is none. */
export interface Volume {
  name: string;
  target: string;
  isReadOnly?: boolean;
  /** The engine does not copy the image's files at `target` into a new volume. */
  startsEmpty?: boolean;
}

interface BuildSpec {
  /** Holds the Dockerfile and what it copies. */
  folder: string;
  tag: string;
  buildArguments: Record<string, string>;
  platform?: string;
  /** For an engine that builds in a virtual machine of its own. */
  cpus?: number;
  memoryBytes?: number;
}

export interface ImageCommands {
  /** The tag moves only once the build has succeeded. */
  build(spec: BuildSpec): string[];
  pull(image: string, platform: string | undefined): string[];
  push(image: string): string[];
}

/** Docker and Podman spell the image commands alike. */
export const IMAGE_COMMANDS: ImageCommands = {
  build: ({ folder, tag, buildArguments, platform }) => [
    'build',
    '--force-rm',
    `--tag=${tag}`,
    ...optional('--platform', platform),
    ...pairs('--build-arg', buildArguments),
    folder,
  ],
  pull: (image, platform) => ['pull', ...optional('--platform', platform), image],
  push: (image) => ['push', image],
};

/** By default, a container leaves the engine's machine a quarter of its memory. */
export function memoryLimit({ memoryBytes }: { memoryBytes?: number }, machineBytes = totalmem()): number {
  return memoryBytes ?? Math.floor(machineBytes * 0.75);
}

/** The start of a folder's name as words that every engine accepts in the name of a container. */
export function nameWords(name: string, mostCharacters: number): string[] {
  const start = name.toLowerCase().slice(0, mostCharacters);
  return start.match(/[a-z\d]+/g) ?? [];
}

export function optional(option: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [`${option}=${value}`];
}

export function pairs(option: string, values: Record<string, string>): string[] {
  return Object.entries(values).map(([name, value]) => `${option}=${name}=${value}`);
}

/** The value of Docker's and Podman's `--mount`, which is a line of CSV. */
export function mountOption({ source, target, isReadOnly }: Bind): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(isReadOnly ? ['readonly'] : [])];
  return fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(',');
}

/** The value of Docker's and Podman's `--volume`. */
export function volumeOption({ name, target, isReadOnly, startsEmpty }: Volume): string {
  return `${name}:${target}:${isReadOnly ? 'ro' : 'rw'}${startsEmpty ? ',nocopy' : ''}`;
}

export function refuseRosetta({ rosetta }: ContainerSpec): void {
  if (rosetta)
    throw usageFailure(
      "--rosetta applies only to Apple's runtime.",
      'Add --runtime container, or use --platform alone.',
    );
}
