import type { Link } from '../link/link.ts';
import type { Bind } from '../workspace/binds.ts';
import type { EngineNetworks } from './networks.ts';
import type { ContainerSpec, ImageCommands } from './spec.ts';

/** A container engine. Each has one file; nothing else knows how the engines differ. */
export interface Engine {
  /** Also the name of the engine's command. */
  name: 'docker' | 'podman' | 'container';
  /** Tells this engine from others of its kind. */
  address: string;
  /** Absent if each container has a virtual machine of its own. */
  info?(): Promise<EngineInfo>;
  /** Containers, running or not, that have this label (`NAME` or `NAME=VALUE`) if one is given. Newest first. */
  list(label?: string): Promise<Container[]>;
  /** By name or id. Undefined if there is none. */
  inspect(container: string): Promise<ContainerDetails | undefined>;
  /** Empty if the image has not been pulled. */
  imageLabels(image: string): Promise<Labels>;
  /** The user that the image's commands run as, if it names one. */
  imageUser?(image: string): Promise<string | undefined>;
  /** Changes when the image is rebuilt. Undefined if it has not been built or pulled. */
  imageId(image: string): Promise<string | undefined>;
  /** Arguments for the engine's command. Work on images takes long, so the caller runs it and shows progress. */
  imageCommands: ImageCommands;
  /** Gives the id of a container that is not started yet. Refuses a spec that it cannot honour in full. */
  create(spec: ContainerSpec): Promise<string>;
  start(id: string): Promise<void>;
  /** Keeps the container and its files. Does nothing to a container that is not running. */
  stop(id: string): Promise<void>;
  /** Removes the container and its anonymous volumes, even while it runs. */
  remove(id: string): Promise<void>;
  /** Without a user, commands run as the container's own. */
  link(id: string, user: string | undefined): Link;
  /** Whether a session, an editor or a shell uses the container. Sessions that are only kept warm are closed first. */
  isInUse(id: string): Promise<boolean>;

  /** Absent if the engine cannot hold a container behind the network gate. */
  networks?: EngineNetworks;
  /** Unpacks a tar file at a container's root. Its entries replace what is there, even folders. Apple's runtime cannot. */
  unpack?(id: string, archive: string): Promise<void>;

  // Only devcontainers need the rest, so Apple's runtime refuses it.
  /** Throws if there is no such container. */
  report(id: string): Promise<ContainerReport>;
  /** The size of what the container has written outside its mounts. The engine reads every such file's size for it. */
  writtenBytes(id: string): Promise<number>;
  /** A table of the container's processes: each one's id and command line. */
  processTable(id: string): Promise<string>;
  quirks(): Promise<EngineQuirks>;
}

/** What a start through the Dev Containers CLI has to allow for. */
export interface EngineQuirks {
  /** The engine copies the host's proxy variables into every container. */
  copiesProxies: boolean;
  /** Podman answers at this socket, which the CLI takes for Docker's. */
  podmanSocket?: string;
  /** SELinux would close the project to the container. The CLI prevents that only when it drives Podman. */
  needsNoLabel?: boolean;
}

/** What Docker and Podman say of a container, beyond what every engine does. */
export interface ContainerReport {
  Created: string;
  Image: string;
  State: { StartedAt: string; ExitCode: number };
  Config: { Image?: string; User?: string; ExposedPorts?: object | null; Healthcheck?: object | null };
  HostConfig: { AutoRemove?: boolean; RestartPolicy?: { Name?: string } };
  Mounts: { Name?: string; Destination: string }[] | null;
  ExecIDs?: string[] | null;
}

/** What an engine says of itself and of its machine, which may be a virtual machine smaller than the host. */
export interface EngineInfo {
  /** Podman can also answer at Docker's socket. */
  isPodman: boolean;
  isRootless: boolean;
  hasSelinux: boolean;
  memoryBytes: number;
}

/** The label that Compose gives each container, network and volume. */
export const COMPOSE_PROJECT = 'com.docker.compose.project';
export const COMPOSE_SERVICE = 'com.docker.compose.service';
/** A helper container removes itself, unless its start is cut off. This label has the id of the task or container that it serves. */
export const HELPER_LABEL = 'codex-devpod.serves';

export type Labels = Record<string, string | undefined>;

export interface Container {
  id: string;
  name: string;
  /** Apple's runtime gives none. */
  imageId?: string;
  ports?: PublishedPort[];
  /** `running`, `paused`, `exited` and so on. */
  state: string;
  /** The labels, with their paths as this machine knows them. */
  labels: Labels;
  /** The labels as the engine stores them, which is what its filters match. */
  writtenLabels?: Labels;
  binds: Bind[];
  /** The mount points of volumes, which hide what a bind has there. */
  volumeTargets?: string[];
}

/** A port that the engine opens on its own machine. */
export interface PublishedPort {
  /** The address that it listens on. */
  address: string;
  hostPort: number;
  port: number;
  protocol: string;
}

export interface ContainerDetails extends Container {
  environment: Record<string, string>;
  directory: string;
}

/** A container's binds and volumes. */
export function mountsOf({ binds, volumeTargets = [] }: Container): Bind[] {
  return [...binds, ...volumeTargets.map((target) => ({ source: '', target }))];
}

/** A paused or restarting container is not stopped. */
export function isStopped({ state }: { state: string }): boolean {
  return ['exited', 'created', 'stopped'].includes(state);
}

/** The engine names a volume itself if the configuration does not. */
export function isAnonymous(volume: string): boolean {
  return /^[\da-f]{64}$/.test(volume);
}
