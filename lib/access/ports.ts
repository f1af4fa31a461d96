import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import type { Link } from '../link/link.ts';
import { announce, warn } from '../system/dialog.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../system/errors.ts';
import { Connections } from './connections.ts';
import type { Destination } from './tunnel.ts';

const LAST_PORT = 65_535;
const MOST_PORTS = 100;
const MOST_CONNECTIONS = 512;
/** A port that only root may have moves up by this much: 80 becomes 8080. */
const UNPRIVILEGED_OFFSET = 8000;

export interface PortRequest {
  hostPort: number;
  to: Destination;
}

export function parsePortOption(text: string): PortRequest {
  const [, onHost, inWorkspace = onHost] = /^(\d+)(?::(\d+))?$/.exec(text.trim()) ?? [];
  const [hostPort, port] = [Number(onHost), Number(inWorkspace)];
  if (isPortNumber(hostPort) && isPortNumber(port)) return { hostPort, to: { host: undefined, port } };
  throw usageFailure(`--port cannot be "${text}".`, `Give HOST or HOST:CONTAINER, each from 1 to ${LAST_PORT}.`);
}

/** The host's listeners. They are opened before there is a workspace, and outlast each link to it. */
export class Ports {
  readonly #connections = new Connections();
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  /** The destinations that have a listener. */
  readonly #forwarded = new Set<string>();
  #setLink!: (link: () => Link) => void;
  readonly #link = new Promise<() => Link>((resolve) => (this.#setLink = resolve));

  /** For `--port`, which takes the port that it names or fails. */
  async forwardExactly({ hostPort, to }: PortRequest): Promise<void> {
    try {
      await this.#listen(hostPort, to);
    } catch (cause) {
      const problem = hasCode(cause, 'EADDRINUSE') ? 'is in use' : `cannot be used (${messageOf(cause)})`;
      const fix = `Free it, or choose another: -p ${hostPort < 1024 ? hostPort + UNPRIVILEGED_OFFSET : 'PORT'}:${to.port}.`;
      throw new Failure('port-taken', `Port ${hostPort} on the host ${problem}.`, { fix, cause });
    }
  }

  /** Starts to carry connections, and adds the devcontainer's `forwardPorts`. */
  async connect(link: () => Link, entries: string[]): Promise<void> {
    this.#setLink(link);
    if (entries.length > MOST_PORTS) warn(`Only the first ${MOST_PORTS} entries of "forwardPorts" are forwarded.`);
    const destinations = entries.slice(0, MOST_PORTS).flatMap((entry) => {
      const to = parseListedPort(entry);
      if (!to) warn(`"${entry}" in "forwardPorts" is skipped: it is neither PORT nor SERVICE:PORT.`);
      return to ?? [];
    });
    // Free ports go first, so that a port which has to move does not displace the next.
    const taken: Destination[] = [];
    for (const to of destinations) {
      if (!this.#forwarded.has(describe(to))) await this.#listen(to.port, to).catch(() => taken.push(to));
    }
    for (const to of taken) await this.#move(to);
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
    this.#connections.close();
  }

  async #move(to: Destination): Promise<void> {
    const first = to.port < 1024 ? to.port + UNPRIVILEGED_OFFSET : to.port + 1;
    for (let port = first; port <= Math.min(first + MOST_PORTS, LAST_PORT); port++) {
      try {
        const news = `Port ${to.port} is taken on the host, so ${describe(to)} is at localhost:${port}.`;
        return await this.#listen(port, to, news);
      } catch {
        continue;
      }
    }
    warn(`Port ${to.port} and those after it are taken on the host. Choose one with -p PORT:${to.port}.`);
  }

  /** Listens on both loopback addresses: `localhost` may mean either, and must not lead to someone else's server. */
  async #listen(port: number, to: Destination, news = `localhost:${port} leads to ${describe(to)}.`): Promise<void> {
    let hasWarned = false;
    const accept = async (socket: Socket): Promise<void> => {
      this.#sockets.add(socket);
      socket.on('error', () => undefined).on('close', () => this.#sockets.delete(socket));
      const link = await this.#link;
      await this.#connections.carry(link(), socket, to, (reason) => {
        // A server that has not started yet is nothing to report: the client says so itself.
        if (hasWarned || /connection refused/i.test(reason)) return;
        hasWarned = true;
        warn(`Cannot reach ${describe(to)}: ${reason}`);
      });
    };
    const servers: Server[] = [];
    for (const address of ['127.0.0.1', '::1']) {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => void accept(socket));
      server.maxConnections = MOST_CONNECTIONS;
      try {
        await once(server.listen(port, address), 'listening');
        servers.push(server.on('error', () => undefined));
      } catch (error) {
        if (servers.length > 0 && hasCode(error, 'EADDRNOTAVAIL', 'EAFNOSUPPORT')) break;
        servers[0]?.close();
        throw error;
      }
    }
    this.#servers.push(...servers);
    this.#forwarded.add(describe(to));
    announce(news);
  }
}

function parseListedPort(entry: string): Destination | undefined {
  const [, host, port] = /^(?:(\w[\w.-]*):)?(\d+)$/.exec(entry) ?? [];
  if (!isPortNumber(Number(port))) return undefined;
  return { host: /^(localhost|127\.0\.0\.1)$/i.test(host ?? '') ? undefined : host, port: Number(port) };
}

function isPortNumber(port: number): boolean {
  return port >= 1 && port <= LAST_PORT;
}

function describe({ host, port }: Destination): string {
  return `${host ? `${host}:` : 'port '}${port} in the workspace`;
}
