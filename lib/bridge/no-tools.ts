import type { Call, ParamsOf } from '../codex/protocol.ts';
import { fieldsOf } from '../system/fields.ts';

/** A run with this name uses the default model, with no workspace and no tools. Codex does not store its conversation. */
export const NO_TOOLS_MODEL = 'no-tools';

/** Codex's features that bring a tool, or run something, even with no environment. */
// prettier-ignore
const FEATURES = [
  'apps', 'code_mode', 'code_mode_only', 'context_management', 'current_time_reminder', 'deferred_executor',
  'enable_fanout', 'goals', 'hooks', 'image_generation', 'memories', 'multi_agent', 'multi_agent_v2', 'plugins',
  'request_permissions_tool', 'shell_snapshot', 'shell_tool', 'sleep_tool', 'standalone_web_search', 'token_budget',
  'tool_suggest', 'unified_exec', 'view_image',
];

/**
 * How to start a conversation in which the model can only answer. Codex still lists `apply_patch` and the tools for MCP
 * resources to some models, but with no environment and no server they fail.
 */
export async function threadWithNoTools(call: Call): Promise<ParamsOf<'thread/start'>> {
  const { config } = await call('config/read', {});
  // This table takes the place of the bridge's own. Codex wants an address or a command even of a disabled server.
  const servers = Object.entries(fieldsOf(fieldsOf(config).mcp_servers)).map(([name, server]) => {
    const { url } = fieldsOf(server);
    return [name, { enabled: false, ...(typeof url === 'string' ? { url } : { command: 'false' }) }] as const;
  });
  return {
    ephemeral: true,
    environments: [],
    sandbox: 'read-only',
    config: {
      ...Object.fromEntries(FEATURES.map((name) => [`features.${name}`, false])),
      mcp_servers: Object.fromEntries(servers),
      web_search: 'disabled',
      // A model's entry in the catalog can turn sub-agents on, whatever the features say.
      'agents.enabled': false,
      'cloud.skills.enabled': false,
      'skills.include_instructions': false,
      'tools.experimental_request_user_input.enabled': false,
      'tools.update_plan.enabled': false,
    },
  };
}
