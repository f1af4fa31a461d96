// The one file that imports the SDK.
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import type { CallToolResult, JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { type Fields, fieldsOf, type Message, Requests } from '../lib/bridge/rpc.ts';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { version } from '../package.json';
import type { Pack } from './packs.ts';
import { bounded } from './results.ts';
import type { Call, Tool, ToolSession } from './tool.ts';

/** Loads a pack into a server of the SDK, which checks each call against its schema. Gives the way to ask it. */
export async function startPack(pack: Pack, session: ToolSession): Promise<Requests> {
  const server = new McpServer({ name: 'codex-devpod', version });
  for (const tool of (await pack.load()).makeTools(session)) {
    const { name, description, input: inputSchema, effect } = tool;
    const annotations = { readOnlyHint: effect === 'reads', destructiveHint: effect === 'destroys' };
    server.registerTool(name, { description, inputSchema, annotations }, (input, { _meta }) =>
      resultOf(tool, callOf(tool, input, _meta)),
    );
  }
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  const requests = new Requests((message) => void ours.send({ jsonrpc: '2.0', ...message } as JSONRPCMessage));
  ours.onmessage = (message) => void requests.settle(message as Message);
  await server.connect(theirs);
  return requests;
}

function callOf({ name }: Tool, input: Fields, meta: unknown): Call {
  const { threadId, 'x-codex-turn-metadata': turn } = fieldsOf(meta);
  const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return { tool: name, input, conversationId: textOf(threadId), sandbox: textOf(fieldsOf(turn).sandbox_mode) };
}

async function resultOf(tool: Tool, call: Call): Promise<CallToolResult> {
  const result = (text: string): CallToolResult => ({ content: [{ type: 'text', text: bounded(text) }] });
  try {
    return result(JSON.stringify(await tool.run(call.input, call)));
  } catch (error) {
    return { ...result(error instanceof Failure ? `${error.message} ${error.fix}` : messageOf(error)), isError: true };
  }
}
