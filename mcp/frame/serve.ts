import { serveMcpEndpoint } from '../../lib/bridge/extensions/mcp-endpoint.ts';
import { PACKS_SERVER } from '../../lib/bridge/extensions/tool-writes.ts';
import { caller } from '../../lib/system/caller.ts';
import type { Fields } from '../../lib/system/fields.ts';
import type { Pack, PackHost } from './tool.ts';
import { openToolbox } from './toolbox.ts';

/** Longer than the longest wait that any tool offers. */
const TOOL_LIMIT_SECONDS = 2 * 3600;

/** Serves all packs as one server, as Codex reconnects to each server for every conversation. Gives `mcp_servers`. */
export async function servePacks(packs: Pack[], host: PackHost): Promise<Fields> {
  const { job } = caller();
  const { tools, call } = await openToolbox(packs, host);
  const callTool: typeof call = (...request) => {
    // A pack may now hold a browser, a recording or a lease, which must end with the command that it was for.
    job.forbidReuse?.();
    return call(...request);
  };
  const methods = { ping: () => ({}), 'tools/list': () => ({ tools }), 'tools/call': callTool };
  const endpoint = await serveMcpEndpoint(PACKS_SERVER, methods, host.cleanup);
  // We ask for approval ourselves. Unless the server is `required`, Codex may start a turn before it has answered.
  const settings = { required: true, tool_timeout_sec: TOOL_LIMIT_SECONDS, default_tools_approval_mode: 'approve' };
  return { [PACKS_SERVER]: { ...endpoint, ...settings } };
}
