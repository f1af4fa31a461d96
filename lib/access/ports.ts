import type { Socket } from 'node:net';
import { actFor, caller } from '../system/caller.ts';
import { digestOf } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import type { User } from '../system/user.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { Connections } from './connections.ts';
import { Forward, Neighbours } from './forward.ts';
import type { ConnectedWorkspace } from './forwarded.ts';
import { type PortOwner, type PortSession, portSessions, type PortsReport, type PortSource } from './port-holders.ts';
import { isSameDestination, type PortRequest } from './port-request.ts';
import type { Offering } from './server-offers.ts';
import type { Server } from './servers.ts';
import type { Destination } from './tunnel.ts';

export const MOST_PORTS = 100;
/** A short turn is over before this, and so pays nothing for the look for new servers. */
const FIRST_LOOK_MS = 2000;
const ENGINE_VARIABLES = ['DOCKER_HOST', 'DOCKER_CONTEXT', 'CONTAINER_HOST', 'CONTAINER_CONNECTION'];

/** A session's ports on the host. It has them only while it is in use, and they outlast each link to the workspace. */
export class Ports implements PortSession {
  readonly #target: WorkspaceTarget;
  readonly #owner: PortOwner;
  readonly #connections = new Connections();
  readonly #forwards = new Set<Forward>();
  /** The session's own caller, also when a command asks for the work. */
  #caller = caller();
  #listed: Destination[] = [];
  #use: { ending: AbortController; ready: Promise<void> } | undefined;
  #isClosed = false;
  #connected: ConnectedWorkspace | undefined;
  #onConnect!: (connected: ConnectedWorkspace) => void;
  readonly #connecting = new Promise<ConnectedWorkspace>((resolve) => (this.#onConnect = resolve));

  constructor(target: WorkspaceTarget) {
    const { key, name, request } = target;
    const network = digestOf([key, request.runtime, ENGINE_VARIABLES.map((variable) => caller().env[variable])]);
    this.#target = target;
    this.#owner = { workspace: key, name, location: request.workspace ?? name, network };
  }

  /** Starts to carry connections. `listed` are the devcontainer's `forwardPorts`, which wait for `open`. */
  connect(connected: ConnectedWorkspace, listed: Destination[]): void {
    this.#caller = caller();
    this.#listed = listed;
    this.#onConnect((this.#connected = connected));
  }

  /** Call it for each client. The first opens the project's ports, and each is told where all the ports are now. */
  async open(user: Pick<User, 'announce'>, offering?: Offering): Promise<void> {
    if (this.#isClosed) return;
    if (!this.#use) {
      const ending = new AbortController();
      portSessions.add(this);
      this.#use = { ending, ready: actFor(this.#caller, () => this.#beginUse(offering, ending.signal)) };
    }
    await this.#use.ready;
    for (const forward of this.#forwards) if (forward.hostPort !== undefined) user.announce(forward.news);
  }

  /** Frees every port of the host, until the next `open`. */
  release(): void {
    portSessions.delete(this);
    this.#use?.ending.abort();
    this.#use = undefined;
    for (const forward of this.#forwards) this.#drop(forward);
    this.#connections.close();
  }

  close(): void {
    this.#isClosed = true;
    this.release();
  }

  report(): PortsReport {
    return { ...this.#owner, forwards: [...this.#forwards].flatMap((forward) => forward.report()) };
  }

  /** The ports that this session itself listens on. So no two sessions give the same. */
  listening(): PortRequest[] {
    const own = this.report().forwards.filter(({ isListening }) => isListening);
    return own.map(({ hostPort, port, host }) => ({ hostPort, port, host }));
  }

  /** For `--port`, which is taken before there is a workspace. */
  async addOption(request: PortRequest): Promise<void> {
    if (this.#isClosed || this.#isLoop(request)) return;
    portSessions.add(this);
    await this.#addExactly(request, '--port');
  }

  async add(request: PortRequest): Promise<void> {
    const { name } = this.#owner;
    if (!portSessions.has(this))
      throw new Failure('not-running', `The session of ${name} has just ended.`, { fix: 'Start another.' });
    if (this.#isLoop(request)) {
      const message = `${name} is on this machine, so its port ${request.port} is localhost:${request.port} already.`;
      throw new Failure('nothing-to-forward', message, { fix: 'Connect to it directly.' });
    }
    const added = [...this.#forwards].filter(({ source }) => source === 'ports add');
    if (added.length >= MOST_PORTS && !this.#has(request)) {
      const fix = 'Remove one with `codex-devpod ports remove PORT`.';
      throw new Failure('too-large', `A session takes at most ${MOST_PORTS} added ports.`, { fix });
    }
    await actFor(this.#caller, () => this.#addExactly(request, 'ports add'));
  }

  remove(hostPort: number): void {
    for (const forward of this.#on(hostPort)) this.#drop(forward);
  }

  untilReleased(hostPort: number): Promise<unknown> {
    return Promise.all(this.#on(hostPort).map((forward) => forward.untilReleased()));
  }

  async servers(): Promise<Server[]> {
    const connected = this.#connected;
    if (!connected || this.#target.abilities.isHost) return [];
    const { findServers } = await import('./servers.ts');
    return (await actFor(this.#caller, () => findServers(connected)).catch(() => undefined)) ?? [];
  }

  async #beginUse(offering: Offering | undefined, signal: AbortSignal): Promise<void> {
    const connected = this.#connected;
    if (offering && connected && !this.#target.abilities.isHost) {
      const [{ request }, { network }] = [this.#target, this.#owner];
      const watch = { ...offering, connected, request, network, since: performance.now(), signal };
      const begin = async (): Promise<void> => (await import('./server-offers.ts')).offerServers(watch);
      const timer = setTimeout(() => void begin(), FIRST_LOOK_MS).unref();
      signal.addEventListener('abort', () => clearTimeout(timer));
    }
    const listed: Forward[] = [];
    for (const to of this.#listed) {
      if (![...this.#forwards].some((forward) => isSameDestination(forward.to, to)))
        listed.push(this.#newForward(to, 'forwardPorts'));
    }
    // Free ports go first, so that a port which has to move does not displace the next.
    const neighbours = new Neighbours();
    const displaced: Forward[] = [];
    for (const forward of listed) if (await forward.take(forward.to.port, neighbours)) displaced.push(forward);
    for (const forward of displaced) await forward.move(neighbours);
  }

  async #addExactly(request: PortRequest, source: PortSource): Promise<void> {
    if (this.#has(request)) return;
    const forward = this.#newForward(request, source);
    await forward.takeExactly(request.hostPort).catch((error: unknown) => {
      this.#drop(forward);
      throw error;
    });
  }

  #newForward(to: Destination, source: PortSource): Forward {
    const forward = new Forward(to, source, this.#owner, (...connection) => void this.#carry(...connection));
    this.#forwards.add(forward);
    return forward;
  }

  async #carry(socket: Socket, to: Destination, onRefused: (reason: string) => void): Promise<void> {
    const connected = await this.#connecting;
    if (!socket.destroyed) await this.#connections.carry(connected.workspace().link, socket, to, onRefused);
  }

  #has(request: PortRequest): boolean {
    return this.#on(request.hostPort).some(({ to }) => isSameDestination(to, request));
  }

  #on(hostPort: number): Forward[] {
    return [...this.#forwards].filter((forward) => forward.hostPort === hostPort);
  }

  #drop(forward: Forward): void {
    this.#forwards.delete(forward);
    forward.close();
  }

  /** A local workspace's server is on that port already, or needs it. */
  #isLoop({ hostPort, port }: PortRequest): boolean {
    return this.#target.abilities.isHost && hostPort === port;
  }
}
