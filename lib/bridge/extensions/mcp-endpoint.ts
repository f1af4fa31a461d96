import { json } from 'node:stream/consumers';
import type { Cleanup } from '../../system/cleanup.ts';
import { serveOnLoopback } from '../../system/loopback.ts';
import { errorReply, type Fields, fieldsOf, type Message, RpcError } from '../rpc.ts';

/** Answers MCP requests by method, such as `tools/list`. */
export type McpMethods = Record<string, (params: Fields) => Fields | Promise<Fields>>;

/** Serves tools of our own to Codex, and gives their entry for a conversation's `mcp_servers`. */
export async function serveMcpEndpoint(name: string, methods: McpMethods, cleanup: Cleanup): Promise<Fields> {
  const serverInfo = { name, version: '1' };
  async function answer({ method = '', params }: Message): Promise<Fields> {
    if (method === 'initialize') return { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo };
    const handler = Object.hasOwn(methods, method) ? methods[method] : undefined;
    if (!handler) throw new RpcError(`There is no method ${method}.`, -32601);
    return handler(fieldsOf(params));
  }
  const server = await serveOnLoopback({
    request(request, response) {
      if (request.method !== 'POST') return void response.writeHead(405).end();
      const respond = async (message: Message): Promise<unknown> => {
        const { id } = message;
        if (id === undefined) return response.writeHead(202).end();
        const reply = await answer(message).then(
          (result) => ({ id, result }),
          (error: unknown) => errorReply(id, error),
        );
        return response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', ...reply }));
      };
      json(request)
        .then((body) => respond(fieldsOf(body)))
        .catch(() => response.destroy());
    },
  });
  cleanup.add(() => server.close());
  return { url: `http://${server.address}/mcp`, http_headers: { Authorization: `Bearer ${server.token}` } };
}
