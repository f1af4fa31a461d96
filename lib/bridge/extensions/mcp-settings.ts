import path from 'node:path';
import { type Fields, fieldsOf, isFields } from '../rpc.ts';
import type { McpProcesses } from './mcp-processes.ts';

export interface McpSources {
  /** `mcp_servers` as the app-server sees it: config.toml and `-c`. */
  configured: unknown;
  profile: unknown;
  plugins: Record<string, Fields>;
}

/** The conversation settings, by dotted name, that add the profile's servers and run every stdio one on the host. */
export function mcpSettings(sources: McpSources, processes: McpProcesses, anchor: string): Fields {
  const configured = fieldsOf(sources.configured);
  const profile = fieldsOf(sources.profile);
  const settings: [string, unknown][] = [];
  for (const name of Object.keys({ ...sources.plugins, ...configured, ...profile })) {
    const added = { ...sources.plugins[name], ...fieldsOf(profile[name]) };
    const { command, args, cwd, environment_id: place = 'local' } = { ...fieldsOf(configured[name]), ...added };
    const folder = path.resolve(anchor, typeof cwd === 'string' ? cwd : '.');
    // With its command repeated, a server that is removed from config.toml meanwhile leaves no invalid half behind.
    const server = command && place === 'local' ? processes.onHost({ ...added, command, args, cwd: folder }) : added;
    settings.push(...leaves(`mcp_servers.${keyOf(name)}`, server));
  }
  return Object.fromEntries(settings);
}

/** A whole table would replace what `-c` has set in it. */
function leaves(name: string, value: unknown): [string, unknown][] {
  if (!isFields(value)) return value == null ? [] : [[name, value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(`${name}.${keyOf(key)}`, inner));
}

function keyOf(name: string): string {
  return name.includes('.') ? JSON.stringify(name) : name;
}
