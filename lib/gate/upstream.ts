import { once } from 'node:events';
import { Agent, type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Peer } from '../settings/host-rules.ts';
import { readLimited } from '../system/read-limited.ts';
import { dial, proxyFor, proxyHeaders, secure } from './dial.ts';
import { Refusal } from './grant.ts';
import type { Access, Policy } from './policy.ts';

export const HEADERS_LIMIT_BYTES = 64 * 1024;

export interface OutgoingRequest {
  method: string;
  url: URL;
  headers: OutgoingHttpHeaders;
}

/** How a request goes out with a credential. */
export interface Signed {
  headers: Record<string, string>;
  /** What was read of the body to judge it. The rest follows. */
  head?: Buffer;
  isWhole?: boolean;
  /** Gets each piece of the answer's body before the workspace does. */
  onAnswer?: (piece: Buffer) => void;
}

export interface WebRequest {
  request: IncomingMessage;
  url: URL;
  upstream: Upstream;
}

/** The gate's own connection for the requests of one connection from the workspace. */
export class Upstream extends Agent {
  /** Why the next request may be sent. */
  access: Access;
  readonly #peer: Peer;
  readonly #isSecure: boolean;
  readonly #policy: Policy;

  constructor(peer: Peer, isSecure: boolean, access: Access, policy: Policy) {
    super({ keepAlive: true, maxSockets: 1 });
    this.access = access;
    this.#peer = peer;
    this.#isSecure = isSecure;
    this.#policy = policy;
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    dial(this.#peer, this.access, this.#policy, !this.#isSecure)
      .then((socket) => Object.assign(socket, { allowHalfOpen: false }))
      .then((socket) => (this.#isSecure ? secure(socket, this.#peer) : socket))
      .then(
        (socket) => done?.(null, socket),
        (error: Error) => done?.(error, undefined as never),
      );
  }

  start({ method, url, headers }: OutgoingRequest): ClientRequest {
    const proxy = this.#isSecure ? undefined : proxyFor(this.#policy.standing.proxies, this.#peer);
    return request({
      agent: this,
      method,
      path: proxy ? url.href : url.pathname + url.search,
      headers: { ...headers, ...(proxy && proxyHeaders(proxy)), host: url.host },
      maxHeaderSize: HEADERS_LIMIT_BYTES,
    });
  }

  /** Sends a small request of the gate's own, and gives the body of a successful answer. */
  async ask(outgoing: OutgoingRequest, body: string | Buffer): Promise<Buffer> {
    const headers = { 'user-agent': 'codex-devpod', ...outgoing.headers };
    const [answer] = (await once(this.start({ ...outgoing, headers }).end(body), 'response')) as [IncomingMessage];
    const bytes = await readAtMost(answer, 2 ** 20);
    if (answer.statusCode !== 200) throw new Refusal(`it answered ${answer.statusCode} to the host's token`);
    return bytes;
  }
}

/** A message that is too large is not destroyed, so that its sender can still be told of the refusal. */
export function readAtMost(stream: IncomingMessage, limitBytes: number): Promise<Buffer> {
  const tooLarge = (): Refusal => new Refusal(`a message is larger than ${limitBytes / 1024} kB`);
  return readLimited(stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>, limitBytes, tooLarge);
}
