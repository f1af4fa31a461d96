import { serveMcpEndpoint } from '../../lib/bridge/extensions/mcp-endpoint.ts';
import { PACKS_SERVER } from '../../lib/bridge/extensions/tool-writes.ts';
import type { Fields } from '../../lib/system/fields.ts';
import type { Pack } from '../packs/registry.ts';
import type { ToolSession } from './tool.ts';
import { openToolbox } from './toolbox.ts';

/** Above the longest wait that any tool offers. */
const TOOL_LIMIT_SECONDS = 2 * 3600;

/** Serves packs as one server, since Codex connects to each server anew for every conversation. Gives its `mcp_servers`. */
export async function servePacks(packs: Pack[], session: ToolSession): Promise<Fields> {
  const { tools, call } = await openToolbox(packs, session);
  const methods = { ping: () => ({}), 'tools/list': () => ({ tools }), 'tools/call': call };
  const endpoint = await serveMcpEndpoint(PACKS_SERVER, methods, session.cleanup);
  // Approval is ours to ask for. Codex would start a turn without the tools of an optional server that is slow to answer.
  const settings = { required: true, tool_timeout_sec: TOOL_LIMIT_SECONDS, default_tools_approval_mode: 'approve' };
  return { [PACKS_SERVER]: { ...endpoint, ...settings } };
}
