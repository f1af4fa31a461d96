import { stringify } from 'smol-toml';
import type { Provider } from '../bridge/bridge.ts';
import type { LoopbackServer } from '../http/loopback.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_MODEL_TOKEN';

type Values = Record<string, string | number | boolean>;

interface Description {
  id: string;
  /** For its entry in `model_providers`. */
  entry: Values;
  /** More of Codex's settings, by dotted name. */
  settings: Values;
}

/** Points Codex at a Responses server of ours. */
export function providerAt({ address, token }: LoopbackServer, { id, entry, settings }: Description): Provider {
  const table = assignments({
    base_url: `http://${address}`,
    wire_api: 'responses',
    env_key: TOKEN_VARIABLE,
    ...entry,
  });
  const all = [`model_providers.${id}={${table.join(', ')}}`, ...assignments({ model_provider: id, ...settings })];
  return { id, configArgs: all.flatMap((setting) => ['-c', setting]), env: { [TOKEN_VARIABLE]: token } };
}

function assignments(values: Values): string[] {
  return Object.entries(values).map(([name, value]) =>
    stringify({ value })
      .replace(/^value = /, `${name}=`)
      .trim(),
  );
}
