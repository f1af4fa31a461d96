import { PACKS, packNames } from '../../mcp/packs.ts';
import { servePacks } from '../../mcp/serve.ts';
import type { Fields } from '../bridge/rpc.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { type AgentSession, authorityOf } from './agent-authority.ts';

/** Serves the packs that `--tools` names, and gives their `mcp_servers`. */
export async function serveTools(session: AgentSession, cleanup: Cleanup): Promise<Fields> {
  const packs = packNames(session.options.tools ?? []).flatMap((name) => PACKS[name] ?? []);
  if (packs.length === 0) return {};
  return servePacks(packs, {
    workspace: session.target,
    authorityOf: ({ sandbox }) => authorityOf(session, sandbox),
    cleanup,
  });
}
