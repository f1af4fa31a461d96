import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { AsyncResource } from 'node:async_hooks';

export interface NodeEnvironment {
  Bindings: HttpBindings;
}

/** One request and its response. */
export type RequestContext = Context<NodeEnvironment>;

/** Aborts when the client has left. */
export function disconnectSignalOf({ env: { outgoing } }: RequestContext): AbortSignal {
  const left = new AbortController();
  if (outgoing.destroyed) left.abort();
  // Node gives an accepted socket no context, so the signal's listeners would not know the caller.
  const onClose = AsyncResource.bind(() => outgoing.writableFinished || left.abort());
  outgoing.once('close', onClose);
  return left.signal;
}
