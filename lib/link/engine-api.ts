import { Agent, type AgentOptions, type ClientRequest, request } from 'node:http';
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { parseObject } from '../system/fields.ts';
import { addressPoolFailure } from './address-pools.ts';

/** Where an engine listens. */
export interface EngineEndpoint {
  /** For people, such as `unix:///var/run/docker.sock`. */
  address: string;
  connect(): Duplex;
  /** Says why the engine could not be reached, and what to do. */
  explain(cause: unknown): Failure;
}

const ANSWER_WITHIN_MS = 30_000;
const KEEP_IDLE_MS = 1000;

/** Docker's Engine API. Paths carry no version, which saves asking for one: what we use is the same in all. */
export class EngineApi {
  readonly #endpoint: EngineEndpoint;
  readonly #pool: Pool;
  /** Known once the engine has answered. */
  isPodman = false;

  constructor(endpoint: EngineEndpoint) {
    this.#endpoint = endpoint;
    this.#pool = new Pool(endpoint);
  }

  /** A refusal is a Failure with the code `engine-invalid` (400), `engine-not-found` (404) or `engine-refused`. */
  async call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const { text } = await this.#send(method, path, body, {});
    return (text ? JSON.parse(text) : undefined) as Answer;
  }

  /** Turns the connection into a byte stream to and from a process. */
  async upgrade(path: string, body?: object): Promise<Duplex> {
    const { stream } = await this.#send('POST', path, body, { Connection: 'Upgrade', Upgrade: 'tcp' });
    if (stream) return stream;
    throw new Failure('engine-refused', `The engine at ${this.#endpoint.address} did not open a stream.`, {
      fix: 'If a proxy stands in front of it, let it pass upgraded connections.',
    });
  }

  closeIdle(): void {
    for (const socket of Object.values(this.#pool.freeSockets).flat()) socket?.destroy();
  }

  #send(method: string, path: string, body: object | undefined, headers: object): Promise<Reply> {
    const sent = request({
      agent: this.#pool,
      method,
      path,
      headers: { 'Content-Type': 'application/json', ...headers },
    });
    const reply = new Promise<Reply>((resolve, reject) => {
      const unreachable = (cause: unknown): void => reject(this.#endpoint.explain(cause));
      sent.on('error', unreachable).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
      sent.on('upgrade', (_response, stream: Duplex, head: Buffer) => {
        if (head.length > 0) stream.unshift(head);
        resolve({ stream });
      });
      sent.on('response', (response) => {
        this.isPodman ||= 'libpod-api-version' in response.headers;
        let text = '';
        response.setEncoding('utf8').on('data', (part: string) => (text += part));
        response.on('error', unreachable).on('end', () => {
          if (Number(response.statusCode) < 400) resolve({ text });
          else reject(this.#refusal(Number(response.statusCode), text));
        });
      });
    });
    return withDeadline(reply, ANSWER_WITHIN_MS, () => {
      sent.destroy();
      return this.#endpoint.explain(new Error(`no answer within ${ANSWER_WITHIN_MS / 1000} s`));
    });
  }

  #refusal(statusCode: number, text: string): Failure {
    const code = ({ 400: 'engine-invalid', 404: 'engine-not-found' } as const)[statusCode] ?? 'engine-refused';
    const { message } = parseObject(text) ?? {};
    const reason = typeof message === 'string' ? message : text.trim();
    return new Failure(code, `The engine at ${this.#endpoint.address} refused: ${reason || statusCode}`, {
      fix: addressPoolFailure(reason)?.fix ?? 'Check the container with `docker ps --all`, then try again.',
    });
  }
}

interface Reply {
  text?: string;
  stream?: Duplex;
}

/** Keeps a connection for the next request, since a new one may cost an SSH login. It need not be a socket. */
class Pool extends Agent {
  readonly #endpoint: EngineEndpoint;
  readonly #idleTimers = new WeakMap<Duplex, NodeJS.Timeout>();

  constructor(endpoint: EngineEndpoint) {
    // Without a server name, Node spends milliseconds compiling the pattern that tells it from an IPv6 address.
    super({ keepAlive: true, servername: '' } as AgentOptions);
    this.#endpoint = endpoint;
  }

  override createConnection(): Duplex {
    return this.#endpoint.connect();
  }

  override keepSocketAlive(connection: Duplex): boolean {
    this.#idleTimers.set(connection, setTimeout(() => connection.destroy(), KEEP_IDLE_MS).unref());
    if (connection instanceof Socket) connection.unref();
    return true;
  }

  override reuseSocket(connection: Duplex, sent: ClientRequest): void {
    clearTimeout(this.#idleTimers.get(connection));
    // Newer releases of Node destroy an idle socket that receives data, until this says that it is in use again.
    if (connection instanceof Socket) super.reuseSocket(connection, sent);
  }
}
