import type { Link } from '../link/link.ts';

/** What the network gate needs of an engine. Only Docker has it. */
export interface EngineNetworks {
  report(container: string): Promise<NetworkReport>;
  /** Why the engine cannot isolate a container, if so. `hasResolver` is true if that uses the engine's DNS server. */
  obstacle(hasResolver: boolean): Promise<string | undefined>;
  /** Makes a network with no route out and no address of the host's, unless it exists. */
  provideClosed(network: string, labels: Record<string, string>): Promise<void>;
  connect(container: string, network: string, endpoint: Partial<NetworkEndpoint>): Promise<void>;
  disconnect(container: string, network: string): Promise<void>;
  /** Runs each script in a container of its own, which is removed when the script ends. */
  helperLink(helper: HelperSpec): Link;
  rootLink(container: string): Link;
}

export interface HelperSpec {
  image: string;
  /** The id of the workspace's container. */
  serves: string;
  name?: string;
  /** The container whose network namespace it shares and may configure. Default: it has no network. */
  beside?: string;
}

export interface NetworkEndpoint {
  Aliases: string[] | null;
  IPAMConfig: object | null;
  IPAddress: string;
  IPPrefixLen: number;
}

/** The parts of Docker's report of a container that decide what it can reach. */
export interface NetworkReport {
  Id: string;
  Name: string;
  Image: string;
  State: { StartedAt: string };
  Config: { Hostname: string };
  HostConfig: {
    NetworkMode: string;
    PidMode: string;
    Privileged: boolean;
    CapAdd: string[] | null;
    CapDrop: string[] | null;
  };
  NetworkSettings: { Networks: Record<string, NetworkEndpoint> | null };
}
