import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { warn } from '../system/dialog.ts';
import { hasCode } from '../system/errors.ts';
import { substitutesFor } from './port-request.ts';

const MOST_CONNECTIONS = 512;

export interface PortListener {
  /** Frees the port at once, and ends its connections. */
  close(): void;
}

/** Listens on both loopback addresses: `localhost` may mean either, and must not lead to someone else's server. */
export async function listenOnLoopback(port: number, accept: (socket: Socket) => void): Promise<PortListener> {
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const close = (): void => {
    for (const server of servers) server.close();
    for (const socket of sockets) socket.destroy();
  };
  const onConnection = AsyncResource.bind((socket: Socket) => {
    sockets.add(socket);
    accept(socket.on('error', () => undefined).on('close', () => sockets.delete(socket)));
  });
  const onDrop = AsyncResource.bind(() =>
    warn(`Port ${port} takes ${MOST_CONNECTIONS} connections at once, and refuses more until some have closed.`),
  );
  for (const address of ['127.0.0.1', '::1']) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, onConnection);
    server.maxConnections = MOST_CONNECTIONS;
    server.once('drop', onDrop);
    try {
      await once(server.listen(port, address), 'listening');
      servers.push(server.on('error', () => undefined));
    } catch (error) {
      if (servers.length > 0 && hasCode(error, 'EADDRNOTAVAIL', 'EAFNOSUPPORT')) break;
      close();
      throw error;
    }
  }
  return { close };
}

/** This port of the host if it is free now, or else its first free substitute. None of `excluded` is given. */
export async function freePortNear(port: number, excluded: number[] = []): Promise<number | undefined> {
  for (const candidate of [port, ...substitutesFor(port)].filter((one) => !excluded.includes(one))) {
    const listener = await listenOnLoopback(candidate, (socket) => socket.destroy()).catch(() => undefined);
    listener?.close();
    if (listener) return candidate;
  }
  return undefined;
}
