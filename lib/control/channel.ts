import type { Duplex } from 'node:stream';
import { Failure } from '../system/errors.ts';
import type { FailureCode } from '../system/failure-codes.ts';
import { diskFault } from '../system/files.ts';
import { lineSplitter } from '../system/lines.ts';

const LINE_LIMIT_BYTES = 64 * 2 ** 20;
/** A peer that has stopped reading, such as a suspended command, must not fill our memory with notices. */
const BACKLOG_LIMIT_BYTES = 16 * 2 ** 20;

/** Methods whose arguments and results are plain data. */
export type Calls<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends (...given: infer Given) => infer Result
    ? (...given: Given) => Promise<Awaited<Result>>
    : never;
};

interface Line {
  /** A call with no id gets no reply. */
  id?: number;
  method?: string;
  /** Each value is wrapped, since JSON turns an undefined item of a list into null. */
  given?: { value?: unknown }[];
  result?: unknown;
  error?: { message: string; stack?: string; code?: FailureCode; fix?: string };
}

export type Serve = (method: string, given: unknown[]) => unknown;

/** Calls in both directions over one socket, as a line of JSON each. A `Failure` crosses with its code and fix. */
export class Channel<Peer> {
  /** Settles with the failure that every call gets from then on. */
  readonly closed: Promise<Failure>;
  /** The other side's methods. */
  readonly peer = new Proxy({} as Calls<Peer>, {
    // Without this exception, `await` would take the peer for a promise.
    get: (_, method: string) => (method === 'then' ? undefined : (...given: unknown[]) => this.#call(method, given)),
  });

  readonly #socket: Duplex;
  readonly #serve: Serve;
  readonly #waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #count = 0;
  #failure: Failure | undefined;

  constructor(socket: Duplex, serve: Serve, lost: () => Failure) {
    this.#socket = socket;
    this.#serve = serve;
    const split = lineSplitter(LINE_LIMIT_BYTES, (line) => this.#receive(JSON.parse(line.toString()) as Line));
    socket.on('data', (chunk: Buffer) => {
      try {
        split(chunk);
      } catch {
        socket.destroy();
      }
    });
    socket.on('error', () => undefined).on('end', () => socket.destroy());
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => {
      this.#failure = lost();
      for (const { reject } of this.#waiting.values()) reject(this.#failure);
      return this.#failure;
    });
  }

  /** A call whose result and failure do not matter. It is dropped if the peer is far behind. */
  notify<Name extends keyof Peer & string>(method: Name, ...given: Parameters<Calls<Peer>[Name]>): void {
    if (this.#socket.writableLength < BACKLOG_LIMIT_BYTES) this.#send({ method, given: wrapped(given) });
  }

  /** What has been sent still arrives. */
  close(): void {
    this.#socket.end();
  }

  #call(method: string, given: unknown[]): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = ++this.#count;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#send({ id, method, given: wrapped(given) });
    }).finally(() => this.#waiting.delete(id));
  }

  #receive({ id, method, given = [], result, error }: Line): void {
    if (this.#socket.destroyed) return;
    if (method === undefined) {
      const waiter = this.#waiting.get(id ?? 0);
      return error ? waiter?.reject(errorFrom(error)) : waiter?.resolve(result);
    }
    const values = given.map(({ value }) => value);
    new Promise((resolve) => resolve(this.#serve(method, values))).then(
      (value) => id && this.#send({ id, result: value }),
      (thrown: unknown) => id && this.#send({ id, error: plainError(diskFault(thrown)) }),
    );
  }

  #send(line: Line): void {
    if (this.#socket.writable) this.#socket.write(`${JSON.stringify(line)}\n`);
  }
}

/** Serves an object's own methods. Any other is one that only another version has. */
export function serving(methods: object): Serve {
  return (method, given) => {
    if (Object.hasOwn(methods, method))
      return (methods as Record<string, (...all: unknown[]) => unknown>)[method]?.(...given);
    throw new Failure(
      'unsupported',
      `The service and this command are of different versions, and one lacks "${method}".`,
      {
        fix: 'Let its turns end, or run `codex-devpod service stop`. Then try again.',
      },
    );
  };
}

function wrapped(given: unknown[]): Line['given'] {
  return given.map((value) => ({ value }));
}

function plainError(error: unknown): Line['error'] {
  if (error instanceof Failure) return { message: error.message, code: error.code, fix: error.fix };
  return error instanceof Error ? { message: error.message, stack: error.stack } : { message: String(error) };
}

function errorFrom({ message, stack, code, fix = '' }: NonNullable<Line['error']>): Error {
  return code ? new Failure(code, message, { fix }) : Object.assign(new Error(message), { stack });
}
