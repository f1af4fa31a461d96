import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';

export interface NodeEnvironment {
  Bindings: HttpBindings;
}

/** One request and its response. */
export type Exchange = Context<NodeEnvironment>;

/** Aborts when the client has left. */
export function departureOf({ env: { outgoing } }: Exchange): AbortSignal {
  const left = new AbortController();
  if (outgoing.destroyed) left.abort();
  outgoing.once('close', () => outgoing.writableFinished || left.abort());
  return left.signal;
}
