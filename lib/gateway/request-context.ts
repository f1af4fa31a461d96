import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';

export interface NodeEnvironment {
  Bindings: HttpBindings;
}

/** One request and its response. */
export type RequestContext = Context<NodeEnvironment>;
