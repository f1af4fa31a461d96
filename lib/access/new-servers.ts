import type { ListeningSocket, Server } from './servers.ts';

const MOST_OFFERS = 10;
const MOST_AT_ONCE = 3;
const BETWEEN_OFFERS_MS = 10_000;
/** Linux hands out the ports from here up to programs that ask for any, as tests and language servers do. */
const FIRST_EPHEMERAL_PORT = 32_768;

/** Decides which servers to offer, from a series of looks at a workspace. Times count from the start of its use. */
export class NewServers {
  /** By inode, the sockets of the latest look. An `early` one was there at the first, and may predate the use. */
  #seen: Map<string, 'early' | 'new' | 'settled'> | undefined;
  readonly #offered = new Set<number>();
  #offeredAt = -Infinity;

  get isExhausted(): boolean {
    return this.#offered.size >= MOST_OFFERS;
  }

  /** Takes the result of `findSockets`. True if it is worth running the slower `findServers`. */
  notice(sockets: ListeningSocket[], now: number): boolean {
    const before = this.#seen;
    const candidates = sockets.filter(({ port }) => port < FIRST_EPHEMERAL_PORT && !this.#offered.has(port));
    this.#seen = new Map(candidates.map(({ inode }) => [inode, before ? (before.get(inode) ?? 'new') : 'early']));
    return now - this.#offeredAt >= BETWEEN_OFFERS_MS && [...this.#seen.values()].some((state) => state !== 'settled');
  }

  /** Takes the result of `findServers`, and gives the servers to offer now. Those beyond the limit wait. */
  choose(servers: Server[], forwarded: number[], now: number): Server[] {
    const seen = this.#seen ?? new Map<string, never>();
    const due = servers.filter(({ inode, port, isSilent, ageMs = Infinity }) => {
      const state = seen.get(inode);
      return (state === 'new' || (state === 'early' && ageMs <= now)) && !isSilent && !forwarded.includes(port);
    });
    for (const inode of seen.keys()) seen.set(inode, due.some((one) => one.inode === inode) ? 'new' : 'settled');
    const room = Math.min(MOST_AT_ONCE, MOST_OFFERS - this.#offered.size);
    const chosen = oneForEachPort(due).slice(0, room);
    for (const { port } of chosen) this.#offered.add(port);
    if (chosen.length > 0) this.#offeredAt = now;
    return chosen;
  }
}

/** In order of their ports. A server has a socket for IPv4 and another for IPv6. */
export function oneForEachPort(servers: Server[]): Server[] {
  return [...new Map(servers.map((server) => [server.port, server])).values()].sort((a, b) => a.port - b.port);
}
