import { Holder } from '../control/holders.ts';
import type { PortRequest } from './port-request.ts';
import type { Server } from './servers.ts';

// A process may talk to one of another version, so these types only ever gain parts.

/** Why a port is forwarded. */
export type PortSource = 'forwardPorts' | '--port' | 'ports add';

export interface ForwardReport extends PortRequest {
  source: PortSource;
  /** False while another session of the workspace has the port, and this one waits to take it over. */
  isListening: boolean;
}

/** The workspace that a session's ports lead into. */
export interface PortOwner {
  /** The workspace's key. */
  workspace: string;
  name: string;
  /** Its folder or address. */
  location: string;
  /** Sessions with the same value reach the same servers. One key can have a container on each of two engines. */
  network: string;
}

export interface PortsReport extends PortOwner {
  forwards: ForwardReport[];
}

/** A session that is in use, or that has a `--port` while it opens. */
export interface PortSession {
  report(): PortsReport;
  /** What listens in the workspace now. */
  servers(): Promise<Server[]>;
  add(request: PortRequest): Promise<void>;
  remove(hostPort: number): void;
  /** Settles once the session does not listen on this port. */
  untilReleased(hostPort: number): Promise<unknown>;
}

/** What each process with sessions answers. With no `workspace`, all are meant. */
export interface PortMethods {
  listPorts(workspace?: string): Promise<PortsReport[]>;
  listServers(workspace?: string): Promise<(PortOwner & { servers: Server[] })[]>;
  /** Gives the number of sessions that have the port now. */
  addPort(workspace: string, request: PortRequest): Promise<number>;
  removePort(workspace: string, hostPort: number): Promise<void>;
  untilPortReleased(hostPort: number): Promise<void>;
}

/** The host's ports are one resource for the whole process, so its sessions are known in one place. */
export const portSessions = new Set<PortSession>();

const sessionsOf = (workspace?: string): PortSession[] =>
  [...portSessions].filter((session) => workspace === undefined || session.report().workspace === workspace);

export const PORT_METHODS: PortMethods = {
  listPorts: (workspace) => Promise.resolve(sessionsOf(workspace).map((session) => session.report())),
  listServers(workspace) {
    const oneEach = new Map(sessionsOf(workspace).map((session) => [session.report().network, session]));
    return Promise.all([...oneEach.values()].map(async (one) => ({ ...one.report(), servers: await one.servers() })));
  },
  addPort: (workspace, request) => addToEach(sessionsOf(workspace), (session) => session.add(request).then(() => 1)),
  removePort: (workspace, hostPort) => Promise.resolve(sessionsOf(workspace).forEach((one) => one.remove(hostPort))),
  async untilPortReleased(hostPort) {
    await Promise.all(sessionsOf().map((session) => session.untilReleased(hostPort)));
  },
};

/** Adds a port to one after the other, so that the first listens and the rest share. Only the first can fail it. */
export async function addToEach<Taker>(takers: Taker[], add: (taker: Taker) => Promise<number>): Promise<number> {
  let count = 0;
  for (const taker of takers) count += await (count === 0 ? add(taker) : add(taker).catch(() => 0));
  return count;
}

/** A process that may have forwarded ports. */
export type PortHolder = Holder<PortMethods>;
export const OWN_PORTS: PortHolder = new Holder<PortMethods>({ own: PORT_METHODS });
