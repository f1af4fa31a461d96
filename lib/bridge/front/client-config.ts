import { type Fields, fieldsOf } from '../../system/fields.ts';
import { mergeTables } from '../extensions/mcp-settings.ts';
import { MODEL_KEYS, PROMPT_KEYS } from '../extensions/project-keys.ts';
import type { Pins } from './pins.ts';

/** None of these makes Codex trust or run a project on the host, or widens a sandbox. */
const ALLOWED = new Set([
  ...Object.keys({ ...MODEL_KEYS, ...PROMPT_KEYS }),
  ...['model_provider', 'model_providers', 'openai_base_url', 'service_tier', 'web_search', 'tools', 'skills'],
  ...['features', 'mcp_servers', 'apps', 'hide_agent_reasoning', 'show_raw_agent_reasoning'],
]);
/** Editors send these for every conversation. The session decides them itself, so they are dropped with no warning. */
const EXPECTED = ['projects', 'sandbox_workspace_write'];

/** Sorts an editor's `config` by an allow-list, whether it has tables or dotted names. */
export function sortClientConfig(config: unknown): { kept: Fields; refused: string[] } {
  const tables = Object.entries(fieldsOf(config)).map(([name, value]) =>
    name.split('.').reduceRight((inner, key) => ({ [key]: inner }), value),
  );
  const entries = Object.entries(mergeTables(...tables));
  return {
    kept: Object.fromEntries(entries.filter(([name]) => ALLOWED.has(name))),
    refused: entries.flatMap(([name]) => (ALLOWED.has(name) || EXPECTED.includes(name) ? [] : name)),
  };
}

/** The editor's tables add to the session's. Its MCP servers run on the host, and replace none of the session's. */
export async function withSessionTables({ mcp_servers: servers, ...kept }: Fields, pins: Pins): Promise<Fields> {
  const config = Object.fromEntries(
    Object.entries(kept).map(([name, value]) => [name, mergeTables({ value: pins.config[name] }, { value }).value]),
  );
  if (servers === undefined) return config;
  const ofSession = [(await pins.projectConfig).mcp_servers, pins.config.mcp_servers].map(fieldsOf);
  return { ...config, mcp_servers: Object.assign(pins.onHost(fieldsOf(servers)), ...ofSession) as Fields };
}
