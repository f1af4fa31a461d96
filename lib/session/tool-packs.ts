import { servePacks } from '../../mcp/frame/serve.ts';
import type { ApprovalAnswer, PackHost, ToolCall } from '../../mcp/frame/tool.ts';
import { allowedTools, packsNamed } from '../../mcp/packs/choice.ts';
import type { Bridge } from '../bridge/bridge.ts';
import { PACKS_SERVER } from '../bridge/extensions/tool-writes.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import type { Fields } from '../system/fields.ts';
import { type AgentSession, authorityOf } from './agent-authority.ts';
import type { ClientKind } from './clients.ts';
import { hostFoldersOf } from './host-folders.ts';
import { fileAccessIn } from './tool-files.ts';

export interface PackSession extends Omit<AgentSession, 'permissionsOf'> {
  client: ClientKind;
  checkUrl: PackHost['checkUrl'];
  /** The bridge opens after the packs are served, but before the first call. */
  bridge(): Bridge;
}

/** Serves the packs that `--tools` names, and gives their `mcp_servers`. */
export async function serveTools(given: PackSession, cleanup: Cleanup): Promise<Fields> {
  const session = { ...given, permissionsOf: (id?: string) => given.bridge().permissionsOf(id) };
  const packs = packsNamed(session.settings.tools ?? []);
  const allowed = await allowedTools(session.settings);
  if (packs.length === 0) return {};
  return servePacks(packs, {
    workspace: session.target,
    settings: session.settings,
    fileAccessOf(call) {
      const { workspace, directory, server } = session.bridge().remote;
      return fileAccessIn({ workspace, directory, codex: server.codex }, session, call);
    },
    hostFolders: () => hostFoldersOf(session.target, session.bridge().remote.workspace),
    authorityOf: (call) => authorityOf(session, call),
    allowedTools: allowed,
    ask: (question, call) => ask(session, question, call),
    checkUrl: session.checkUrl,
    cleanup,
  });
}

async function ask(
  { client, bridge }: PackSession,
  message: string,
  { tool, conversationId, signal }: ToolCall,
): Promise<ApprovalAnswer> {
  if (client.approver === 'nobody') {
    warn(`Refused ${tool}, which needs approval. To allow it, add --allow-tool ${tool}.`);
    return 'unattended';
  }
  const form = { mode: 'form', _meta: null, message, requestedSchema: { type: 'object', properties: {} } };
  const params = { threadId: conversationId, turnId: null, serverName: PACKS_SERVER, environmentId: null, ...form };
  const { action } = await bridge().ask('mcpServer/elicitation/request', params, signal);
  return client.approver === 'record' ? 'unattended' : action === 'accept' ? 'yes' : 'no';
}
