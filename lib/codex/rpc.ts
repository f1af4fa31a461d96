import { adviceOf } from '../system/errors.ts';
import { type Fields, isFields, parseObject } from '../system/fields.ts';

/** JSON-RPC as both of Codex's servers speak it. */
export interface Message {
  id?: string | number;
  method?: string;
  params?: Fields;
  result?: Fields;
  error?: { code: number; message: string; data?: unknown };
}

export class RpcError extends Error {
  readonly rpcCode: number;
  readonly data: unknown;

  constructor(message: string, rpcCode = -32600, data?: unknown) {
    super(message);
    this.rpcCode = rpcCode;
    this.data = data;
  }
}

/** The method that `parseMessage` gives a malformed request. No server has it, so the sender gets an error. */
export const MALFORMED = '';

/**
 * Gives a well-formed envelope, whatever the peer sent. A malformed message with a usable id becomes a failed reply or
 * a `MALFORMED` request, so that nobody waits for ever. Any other becomes an empty message.
 */
export function parseMessage(data: Buffer): Message {
  const message = parseObject(data.toString()) ?? {};
  if (message.params === null) delete message.params;
  if (message.result === null) message.result = {};
  const { id, method, params = {}, result = {}, error } = message;
  const hasId = typeof id === 'string' || typeof id === 'number';
  const isNamed = method === undefined ? hasId : typeof method === 'string' && (hasId || id === undefined);
  if (isNamed && isFields(params) && isFields(result) && (error === undefined || isError(error))) return message;
  if (!hasId) return {};
  return method === undefined ? errorReply(id, new RpcError('The reply was malformed.')) : { id, method: MALFORMED };
}

function isError(error: unknown): boolean {
  return isFields(error) && typeof error.code === 'number' && typeof error.message === 'string';
}

export function errorReply(id: Message['id'], error: unknown): Message {
  if (!(error instanceof RpcError)) return { id, error: { code: -32603, message: adviceOf(error) } };
  return { id, error: { code: error.rpcCode, message: error.message, data: error.data } };
}

/** Our own requests on a connection that may carry someone else's too. The tag keeps the ids apart. */
export class Requests {
  readonly #send: (message: Message) => void;
  readonly #tag: string;
  readonly #waiting = new Map<Message['id'], { resolve(result: Fields): void; reject(error: Error): void }>();
  #count = 0;
  #ended: Error | undefined;

  constructor(send: (message: Message) => void, tag = 'codex-devpod') {
    this.#send = send;
    this.#tag = tag;
  }

  call<Result = Fields>(method: string, params: Fields = {}): Promise<Result> {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = `${this.#tag}-${++this.#count}`;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve: resolve as (result: Fields) => void, reject });
      this.#send({ id, method, params });
    });
  }

  /** Waits for the answer to a request that was sent some other way. */
  answerTo(id: string): Promise<Fields> {
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** Whether the message answered one of our requests. */
  settle({ id, method, result = {}, error }: Message): boolean {
    const waiter = method === undefined ? this.#waiting.get(id) : undefined;
    if (!waiter) return false;
    this.#waiting.delete(id);
    if (error) waiter.reject(new RpcError(error.message, error.code, error.data));
    else waiter.resolve(result);
    return true;
  }

  /** Fails every request, waiting or to come. */
  end(error: Error): void {
    this.#ended ??= error;
    for (const waiter of this.#waiting.values()) waiter.reject(error);
    this.#waiting.clear();
  }
}
