import { type Fields, fieldsOf, isFields } from '../../system/fields.ts';
import { hostPath } from '../../system/paths.ts';
import type { McpProcesses } from './mcp-processes.ts';

/** Where MCP servers come from. Each source is a table like `mcp_servers`. */
export interface McpSources {
  /** As the app-server sees it, with all of its layers applied. */
  configured?: unknown;
  /** Plugins' servers, and ours. */
  added: Fields;
  profile?: unknown;
  /** From `-c`. A conversation's own table replaces this one, and is merged over the files. */
  options?: unknown;
}

/** The conversation setting that adds the profile's servers, and runs every stdio server on the host. */
export function mcpSettings(sources: McpSources, processes: McpProcesses, anchor: string): Fields {
  const servers = mergeTables(sources.added, sources.profile, sources.options);
  for (const [name, server] of Object.entries(mergeTables(sources.configured, servers))) {
    const { command, args = [], cwd, environment_id: environment = 'local' } = fieldsOf(server);
    if (!command || environment !== 'local') continue;
    const folder = hostPath(anchor, typeof cwd === 'string' ? cwd : '.');
    // The command is repeated, so that this entry stays valid if the user removes the server from config.toml.
    servers[name] = processes.onHost({ ...fieldsOf(servers[name]), command, args, cwd: folder });
  }
  return Object.keys(servers).length > 0 ? { mcp_servers: servers } : {};
}

export function serverNames({ configured, added, profile, options }: McpSources): string[] {
  return Object.keys(mergeTables(configured, added, profile, options));
}

/** Merges tables as Codex merges its layers. Nulls are dropped, since TOML has none. */
export function mergeTables(...tables: unknown[]): Fields {
  const merged = new Map<string, unknown>();
  for (const [name, value] of tables.flatMap((table) => Object.entries(fieldsOf(table)))) {
    if (value != null) merged.set(name, isFields(value) ? mergeTables(merged.get(name), value) : value);
  }
  return Object.fromEntries(merged);
}
