import type { WebSocket } from 'ws';
import type { ExecServer } from './exec-server.ts';
import type { RelayFilter } from './relay-filter.ts';
import { errorReply, type Message, parseMessage } from '../rpc.ts';
import { type Endpoint, serveWebSockets } from '../sockets.ts';

const BACKLOG_LIMIT_BYTES = 2 ** 20;

/** The address at which the app-server finds the workspace's exec-server. */
export function serveRelay(server: ExecServer, filter: RelayFilter): Promise<Endpoint & { close(): void }> {
  let current: WebSocket | undefined;
  void server.ended.then(() => current?.terminate());
  return serveWebSockets((socket) => {
    current?.terminate();
    current = socket;
    const reply = (message: Message): void => socket.send(JSON.stringify(message));
    const resumeIfDrained = (): void => {
      if (socket.bufferedAmount <= BACKLOG_LIMIT_BYTES) server.resume();
    };
    server.onForeignMessage = (line) => {
      socket.send(line, { binary: false }, resumeIfDrained);
      if (socket.readyState === socket.OPEN && socket.bufferedAmount > BACKLOG_LIMIT_BYTES) server.pause();
    };
    socket.once('close', () => server.resume());
    socket.on('message', (data: Buffer) => {
      const message = parseMessage(data);
      // The session is open already: we began it, to run commands of our own.
      if (message.method === 'initialize')
        return reply({ id: message.id, result: filter.screenGreeting(server.greeting) });
      if (message.method === 'initialized') return;
      try {
        filter.screen(message);
        server.send(message);
      } catch (error) {
        reply(errorReply(message.id, error));
      }
    });
  });
}
