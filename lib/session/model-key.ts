import type { TurnClient } from '../bridge/turn-client.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { fieldsOf } from '../system/fields.ts';
import type { Lease } from './pool/pool.ts';

/** The user's variable from which a session's model provider takes its key. Undefined if none, or if we cannot tell. */
export async function keyVariableOf({ model, pooled }: Lease, client: TurnClient): Promise<string | undefined> {
  // The app-server's own configuration shows neither a provider of ours nor one that a profile chooses.
  if (model.provider || sortCodexArguments(pooled.spec.settings['codex-arg'] ?? []).profile !== undefined)
    return undefined;
  const config = fieldsOf((await client.call('config/read', { includeLayers: false }).catch(() => undefined))?.config);
  const { env_key: name } = fieldsOf(fieldsOf(config.model_providers)[String(config.model_provider)]);
  return typeof name === 'string' ? name : undefined;
}
