import { RpcError } from '../../lib/codex/rpc.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import type { Fields } from '../../lib/system/fields.ts';
import type { ListedTool, Pack, PackHost, Tool } from './tool.ts';

/** The tools of one session's packs, apart from the transport that serves them. */
export interface Toolbox {
  tools: ListedTool[];
  call(params: Fields, signal: AbortSignal): Promise<Fields>;
}

/** The list comes from the catalogs: zod and a pack's code take longer to load than a turn takes to start. */
export async function openToolbox(packs: Pack[], host: PackHost): Promise<Toolbox> {
  const catalogs = await Promise.all(packs.map(async (pack) => ({ pack, listed: await pack.catalog() })));
  const offered = catalogs.flatMap(({ pack, listed }) => listed.map((tool) => ({ module: pack.name, ...tool })));
  const loaded = new Map<Pack, Promise<Tool[]>>();
  function toolsOf(pack: Pack): Promise<Tool[]> {
    const tools = loaded.get(pack) ?? pack.load().then(({ makeTools }) => makeTools(host, offered));
    loaded.set(pack, tools);
    return tools;
  }
  async function call(params: Fields, signal: AbortSignal): Promise<Fields> {
    const pack = catalogs.find(({ listed }) => listed.some(({ name }) => name === params.name))?.pack;
    const tool = pack && (await toolsOf(pack)).find(({ name }) => name === params.name);
    if (!tool) throw new RpcError(`There is no tool ${String(params.name)}.`, -32602);
    const needsApproval = !pack.isPreapproved && (tool.effect === 'sends' || tool.effect === 'destroys');
    if (pack.usesFiles) await host.openFiles?.();
    const { runTool } = await import('./run-tool.ts');
    return runTool({ ...tool, needsApproval }, params, host, signal);
  }
  // A request arrives on a stream that may belong to another caller, whose keys and folders a tool must not get.
  const owner = caller();
  return { tools: catalogs.flatMap(({ listed }) => listed), call: (...args) => actFor(owner, () => call(...args)) };
}
