import type { Link } from '../link/link.ts';
import type { Bind } from '../workspace/binds.ts';
import type { ContainerSpec, ImageCommands } from './spec.ts';

/** A container engine. Each has one file; nothing else knows how it is spoken to. */
export interface Engine {
  /** Also the name of its command. */
  name: 'docker' | 'podman' | 'container';
  /** Tells this engine from others of its kind. */
  address: string;
  /** Absent if each container has a virtual machine of its own. */
  info?(): Promise<EngineInfo>;
  /** Containers, running or not, that have this label (`NAME` or `NAME=VALUE`). Newest first. */
  list(label: string): Promise<Container[]>;
  /** By name or id. Undefined if there is none. */
  inspect(container: string): Promise<ContainerDetails | undefined>;
  /** Empty if the image has not been pulled. */
  imageLabels(image: string): Promise<Labels>;
  /** Changes when the image is rebuilt. Undefined if it has not been built or pulled. */
  imageId(image: string): Promise<string | undefined>;
  /** The arguments of the engine's command for these. They take long, so the caller runs them and shows progress. */
  imageCommands: ImageCommands;
  /** Gives the id of a container that is not started yet. Refuses a spec that it cannot honour in full. */
  create(spec: ContainerSpec): Promise<string>;
  start(id: string): Promise<void>;
  /** Keeps the container and its files. One that is not running is left as it is. */
  stop(id: string): Promise<void>;
  /** Removes it even while it runs. */
  remove(id: string): Promise<void>;
  /** No user: the container's own. */
  link(id: string, user: string | undefined): Link;
}

/** What an engine says of itself and of its machine, which may be a virtual one that is smaller than this. */
export interface EngineInfo {
  /** Podman can also answer at Docker's socket. */
  isPodman: boolean;
  isRootless: boolean;
  hasSelinux: boolean;
  memoryBytes: number;
}

/** The label that Compose gives each container, network and volume. */
export const COMPOSE_PROJECT = 'com.docker.compose.project';

export type Labels = Record<string, string | undefined>;

export interface Container {
  id: string;
  /** `running`, `paused`, `exited` and so on. */
  state: string;
  /** With their paths as this machine knows them. */
  labels: Labels;
  /** As the engine has them, which is what its filters match. */
  writtenLabels?: Labels;
  binds: Bind[];
  /** Where it has volumes, which hide what a bind has there. */
  volumeTargets?: string[];
}

export interface ContainerDetails extends Container {
  name: string;
  environment: Record<string, string>;
  directory: string;
  /** Whether a session, an editor or a shell runs a command in it. */
  isInUse?: boolean;
}

/** A container's binds and volumes. */
export function mountsOf({ binds, volumeTargets = [] }: Container): Bind[] {
  return [...binds, ...volumeTargets.map((target) => ({ source: '', target }))];
}

/** The engine names a volume itself if the configuration does not. */
export function isAnonymous(volume: string): boolean {
  return /^[\da-f]{64}$/.test(volume);
}
