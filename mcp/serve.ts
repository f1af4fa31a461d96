import { serveMcpEndpoint } from '../lib/bridge/extensions/mcp-endpoint.ts';
import { type Fields, type Requests, RpcError } from '../lib/bridge/rpc.ts';
import type { Pack } from './packs.ts';
import type { ToolSession } from './tool.ts';

const SERVER = 'codex_devpod';

/**
 * Serves packs as one server, since Codex connects to each server anew for every conversation. Gives its `mcp_servers`.
 * The list comes from the catalogs: the SDK, zod and a pack's code take longer to load than a turn takes to start, so
 * they wait for the first call.
 */
export async function servePacks(packs: Pack[], session: ToolSession): Promise<Fields> {
  const catalogs = await Promise.all(packs.map(async (pack) => ({ pack, listed: (await pack.catalog()).default })));
  const tools = catalogs.flatMap(({ listed }) => listed);
  const owners = new Map(catalogs.flatMap(({ pack, listed }) => listed.map(({ name }) => [name, pack])));
  const loaded = new Map<Pack, Promise<Requests>>();

  async function call(params: Fields): Promise<Fields> {
    const pack = owners.get(String(params.name));
    if (!pack) throw new RpcError(`There is no tool ${String(params.name)}.`, -32602);
    const server = loaded.get(pack) ?? import('./sdk-server.ts').then(({ startPack }) => startPack(pack, session));
    loaded.set(pack, server);
    return (await server).call('tools/call', params);
  }

  const methods = { ping: () => ({}), 'tools/list': () => ({ tools }), 'tools/call': call };
  const endpoint = await serveMcpEndpoint(SERVER, methods, session.cleanup);
  const approved = [...owners].filter(([, pack]) => pack.isPreapproved);
  const approvals = Object.fromEntries(approved.map(([name]) => [name, { approval_mode: 'approve' }]));
  // Codex would start a turn without the tools of an optional server that is slow to answer.
  return { [SERVER]: { ...endpoint, required: true, tools: approvals } };
}
