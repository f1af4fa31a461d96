import { AsyncResource } from 'node:async_hooks';
import { invalidRequest } from './api-error.ts';
import type { RequestContext } from './request-context.ts';

/** The statuses after which no client sends a request again by itself. */
const FINAL_STATUSES = [200, 400, 404];

/** The client of one request that runs a turn. */
export class Requester {
  /** The gateway's port, to which a retry comes too. */
  readonly port: number | undefined;
  readonly idempotencyKey: string | undefined;
  /** Settles when the response is over. False if the client may take it as a reason to retry. */
  readonly hasFinalReply: Promise<boolean>;
  readonly #left = new AbortController();
  #hasStreamFailed = false;

  constructor(context: RequestContext) {
    const { incoming, outgoing } = context.env;
    this.port = incoming.socket.localPort;
    this.idempotencyKey = idempotencyKeyOf(context);
    this.hasFinalReply = new Promise((resolve) => {
      // An accepted socket has no async context, so without this the listeners of `left` would have no caller.
      const onClose = AsyncResource.bind(() => {
        if (!outgoing.writableFinished) this.#left.abort();
        resolve(outgoing.writableFinished && FINAL_STATUSES.includes(outgoing.statusCode) && !this.#hasStreamFailed);
      });
      if (outgoing.destroyed) onClose();
      else outgoing.once('close', onClose);
    });
  }

  /** Aborts when the client has left. */
  get left(): AbortSignal {
    return this.#left.signal;
  }

  /** An error event has no status. The AI SDK guesses one from the error's code, and may retry. */
  noteStreamFailure(): void {
    this.#hasStreamFailed = true;
  }
}

export function idempotencyKeyOf({ req }: RequestContext): string | undefined {
  const key = req.header('idempotency-key');
  if (key === undefined || /^[ -~]{1,255}$/.test(key)) return key;
  throw invalidRequest('Idempotency-Key must be 1 to 255 characters of ASCII.');
}
