import type { Link } from '../link/link.ts';

/** A container that has no route out, with all that the network gate needs to serve it. */
export interface GateSite {
  /** The same for as long as the container's network namespace lasts. */
  id: string;
  hostname: string;
  imageId: string;
  /** The sidecar is a plain process of the workspace. It can change no route, and so listens on some ports only. */
  isUnprivileged?: boolean;
  /** The networks that it shares with its Compose services, such as `172.20.0.0/16`. */
  subnets: string[];
  /** The addresses of the Compose service with this name, if it shares a network with one. */
  addressesOf(name: string): Promise<string[]>;
  /** Runs each script in a new container of the workspace's image, with no network and nothing that the agent wrote. */
  pristine: Link;
  /** Runs scripts in the container as its root, if that can be done. */
  asRoot?: Link;
  /**
   * Runs a script in a container of `image` that shares the workspace's network namespace and may configure it. Only
   * one can run at a time, and a second fails with the code `in-use`.
   */
  sidecar(image: string): Link;
  /** Ends a sidecar whose process on the host has gone. */
  removeSidecar(): Promise<void>;
  /** Pulls an image, unless the engine has it. */
  provideImage(image: string): Promise<void>;
}

/** The start of each notice of a refusal. A run's record recognizes such a notice by it. */
export const REFUSED = 'The network gate refused';

export function refusalText({ host, port }: { host: string; port: number }, reason: string): string {
  return `${REFUSED} ${host}:${port}: ${reason.replace(/\.?$/, '.')}`;
}
