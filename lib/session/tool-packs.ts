import { servePacks } from '../../mcp/frame/serve.ts';
import type { Answer, Call } from '../../mcp/frame/tool.ts';
import { allowedTools, packsNamed } from '../../mcp/packs/choice.ts';
import type { Bridge } from '../bridge/bridge.ts';
import { PACKS_SERVER } from '../bridge/extensions/tool-writes.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import type { Fields } from '../system/fields.ts';
import { type AgentSession, authorityOf } from './agent-authority.ts';
import { hostFoldersOf } from './host-folders.ts';
import { placeIn } from './tool-files.ts';

export interface ToolUser extends AgentSession {
  kind: 'tui' | 'exec' | 'automation';
  /** Not open yet when the packs are served. */
  bridge(): Bridge;
}

/** Serves the packs that `--tools` names, and gives their `mcp_servers`. */
export async function serveTools(session: ToolUser, cleanup: Cleanup): Promise<Fields> {
  const packs = packsNamed(session.options.tools ?? []);
  const allowed = await allowedTools(session.options);
  if (packs.length === 0) return {};
  const within = (id?: string): ToolUser => ({ ...session, permissions: () => session.bridge().permissionsOf(id) });
  return servePacks(packs, {
    workspace: session.target,
    settings: session.options,
    placeOf({ sandbox, conversationId }) {
      const { workspace, directory, server } = session.bridge().remote;
      return placeIn({ workspace, directory, codex: server.codex }, within(conversationId), sandbox);
    },
    hostFolders: () => hostFoldersOf(session.target, session.bridge().remote.workspace),
    authorityOf: ({ sandbox, conversationId }) => authorityOf(within(conversationId), sandbox),
    allowedTools: allowed,
    ask: (question, call) => ask(session, question, call),
    cleanup,
  });
}

async function ask(
  { kind, bridge }: ToolUser,
  message: string,
  { tool, conversationId, signal }: Call,
): Promise<Answer> {
  if (kind === 'exec') {
    warn(`Refused ${tool}, which needs approval. To allow it, add --allow-tool ${tool}.`);
    return 'unattended';
  }
  const form = { mode: 'form', _meta: null, message, requestedSchema: { type: 'object', properties: {} } };
  const params = { threadId: conversationId, turnId: null, serverName: PACKS_SERVER, environmentId: null, ...form };
  // Automation's client declines, and keeps the question in the run's record.
  const { action } = await bridge().ask('mcpServer/elicitation/request', params, signal);
  return kind !== 'tui' ? 'unattended' : action === 'accept' ? 'yes' : 'no';
}
