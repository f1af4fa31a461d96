import type { Fields } from '../system/fields.ts';

/** The answer of `GET /v1/remory/info`. */
export interface ServiceInfo {
  /** Names the actor and the memory checkpoint. */
  identity: unknown;
  context_limit: number;
  config: Fields;
  online_training?: Fields;
}
