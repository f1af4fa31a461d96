import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { PACKS_SERVER } from '../../lib/bridge/extensions/tool-writes.ts';
import { caller } from '../../lib/system/caller.ts';
import { Failure } from '../../lib/system/errors.ts';
import { version } from '../../package.json';
import type { ApprovalAnswer, Pack, PackHost, ToolCall } from './tool.ts';
import { openToolbox } from './toolbox.ts';

const ANSWER_LIMIT_MS = 3600_000;
/** Room for the longest input of `file_write`, even if JSON escapes each character. */
const MESSAGE_LIMIT_BYTES = 24 * 2 ** 20;
/** How long to wait once stdin has closed: for calls that a script piped in, and again for cancelled calls to end. */
const LAST_CALLS_MS = 1500;

/** Serves packs to the MCP client that has started us, until it closes stdin. */
export async function serveOverStdio(packs: Pack[], host: Omit<PackHost, 'ask'>): Promise<void> {
  // The SDK's higher-level server wants each tool's zod schema at the start, which would load every pack.
  const server = new Server({ name: PACKS_SERVER, version }, { capabilities: { tools: {} } });

  async function ask(message: string, { signal }: ToolCall): Promise<ApprovalAnswer> {
    if (!server.getClientCapabilities()?.elicitation?.form) return 'unattended';
    const form = { message, requestedSchema: { type: 'object', properties: {} } } as const;
    const { action } = await server.elicitInput(form, { signal, timeout: ANSWER_LIMIT_MS });
    return action === 'accept' ? 'yes' : 'no';
  }

  const toolbox = await openToolbox(packs, { ...host, ask });
  const running = new Set<Promise<unknown>>();
  const lastCalls = (): Promise<unknown> =>
    new Promise((resolve) => {
      setTimeout(resolve, LAST_CALLS_MS);
      setImmediate(() => void Promise.allSettled(running).then(() => setImmediate(resolve, undefined)));
    });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: toolbox.tools }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) => {
    const call = toolbox.call(params, signal);
    running.add(call);
    return call.finally(() => running.delete(call));
  });
  // Closing aborts the signal of each call.
  host.cleanup.add(() => server.close().then(lastCalls));
  const { stdin, stdout } = caller().stdio;
  const ended = new Promise<'ended' | 'overflowed'>((resolve) => {
    for (const event of ['end', 'close']) stdin.once(event, () => resolve('ended'));
    // The transport closes by itself only at a message that is too long.
    server.onclose = () => resolve('overflowed');
  });
  await server.connect(new StdioServerTransport(stdin, stdout, { maxBufferSize: MESSAGE_LIMIT_BYTES }));
  if ((await ended) === 'overflowed') {
    throw new Failure('too-large', `The client sent a message of over ${MESSAGE_LIMIT_BYTES / 2 ** 20} MiB.`, {
      fix: 'Start the server again, and send less in one call.',
    });
  }
  await lastCalls();
}
