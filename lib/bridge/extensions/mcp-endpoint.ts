import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { errorReply, type Message, RpcError } from '../../codex/rpc.ts';
import { serveOnLoopback } from '../../http/loopback.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';

/** Answers MCP requests by method, such as `tools/list`. The signal says that no one waits for the answer any more. */
export type McpMethods = Record<string, (params: Fields, signal: AbortSignal) => Fields | Promise<Fields>>;

const SESSION_HEADER = 'mcp-session-id';

/** Serves tools of our own to Codex, and gives their entry for a conversation's `mcp_servers`. */
export async function serveMcpEndpoint(name: string, methods: McpMethods, cleanup: Cleanup): Promise<Fields> {
  const serverInfo = { name, version: '1' };
  const running = new Map<string, AbortController>();

  async function answer({ method = '', params }: Message, signal: AbortSignal): Promise<Fields> {
    if (method === 'initialize') return { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo };
    const handler = Object.hasOwn(methods, method) ? methods[method] : undefined;
    if (!handler) throw new RpcError(`There is no method ${method}.`, -32601);
    return handler(fieldsOf(params), signal);
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const message: Message = fieldsOf(await json(request));
    const { id, method, params } = message;
    // Each conversation is a client of its own, and they all count their requests from zero.
    const session = String(request.headers[SESSION_HEADER] ?? randomUUID());
    if (method === 'notifications/cancelled') running.get(`${session} ${String(params?.requestId)}`)?.abort();
    if (id === undefined) return response.writeHead(202).end();
    const call = new AbortController();
    running.set(`${session} ${id}`, call);
    response.once('close', () => {
      running.delete(`${session} ${id}`);
      if (!response.writableEnded) call.abort();
    });
    const reply = await answer(message, call.signal).then(
      (result) => ({ id, result }),
      (error: unknown) => errorReply(id, error),
    );
    response.writeHead(200, { 'content-type': 'application/json', [SESSION_HEADER]: session });
    return response.end(JSON.stringify({ jsonrpc: '2.0', ...reply }));
  }

  const server = await serveOnLoopback({
    request(request, response) {
      if (request.method === 'POST') respond(request, response).catch(() => response.destroy());
      else response.writeHead(405).end();
    },
  });
  cleanup.add(() => server.close());
  return { url: `http://${server.address}/mcp`, http_headers: { Authorization: `Bearer ${server.token}` } };
}
