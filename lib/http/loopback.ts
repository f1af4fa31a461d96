import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { isAuthorized, newToken } from '../system/secrets.ts';

export interface LoopbackServer {
  /** `127.0.0.1:PORT` */
  address: string;
  token: string;
  close(): void;
}

interface Handlers {
  request?(request: IncomingMessage, response: ServerResponse): void;
  upgrade?(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

/** Listens on loopback, on a free port, behind a new bearer token. */
export async function serveOnLoopback(handlers: Handlers): Promise<LoopbackServer> {
  const token = newToken();
  const upgraded = new Set<Duplex>();
  const server = createServer((request, response) => {
    if (!isAuthorized(request, token)) response.writeHead(401).end();
    else if (handlers.request) handlers.request(request, response);
    else response.writeHead(426).end();
  });
  const upgrade = (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    socket.on('error', () => undefined).once('close', () => upgraded.delete(socket));
    upgraded.add(socket);
    socket.emit = AsyncResource.bind(socket.emit.bind(socket));
    if (!isAuthorized(request, token)) socket.end('HTTP/1.1 401 Unauthorized\r\n\r\n');
    else if (handlers.upgrade) handlers.upgrade(request, socket, head);
    else socket.end('HTTP/1.1 400 Bad Request\r\n\r\n');
  };
  // Node gives neither an upgrade nor its socket a context, so their listeners would not know the caller.
  server.on('upgrade', AsyncResource.bind(upgrade));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    close() {
      server.close().closeAllConnections();
      for (const socket of upgraded) socket.destroy();
    },
  };
}

/** The environment with loopback exempt from the user's proxy. Their own exemptions stay. */
export function withDirectLoopback(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const exempt = [env.NO_PROXY, env.no_proxy, '127.0.0.1,localhost,::1'].flatMap((list) => list?.split(',') ?? []);
  const list = exempt.includes('*') ? '*' : [...new Set(exempt.filter(Boolean))].join(',');
  return { ...env, NO_PROXY: list, no_proxy: list };
}
