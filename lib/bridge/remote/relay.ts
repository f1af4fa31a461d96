import type { WebSocket } from 'ws';
import { errorReply, type Message, parseMessage, RpcError } from '../../codex/rpc.ts';
import { type Endpoint, serveWebSockets } from '../../http/web-sockets.ts';
import { listOf } from '../../system/fields.ts';
import type { OpenDetour } from './detour.ts';
import type { ExecServer } from './exec-server.ts';
import { InOrder } from './in-order.ts';
import { ReadAhead } from './read-ahead.ts';
import type { RelayFilter } from './relay-filter.ts';
import type { Remote } from './remote.ts';

const BACKLOG_LIMIT_BYTES = 2 ** 20;
const WRITES = /^fs\/(write|copy|create)/;

/** Serves the address at which the app-server finds the workspace's exec-server. */
export function serveRelay(
  opening: Promise<Remote>,
  filter: RelayFilter,
  openDetours: OpenDetour[] = [],
): Promise<Endpoint & { close(): void }> {
  return serveWebSockets((socket) => {
    let joined: { remote: Remote; server: ExecServer; readAhead: ReadAhead } | undefined;
    const requests = new InOrder();
    const { reply, forward } = writerFor(socket);

    const detours = openDetours.map((open) => open({ toCodex: reply, toWorkspace: pass }));
    socket.once('close', () => detours.forEach((detour) => detour.close?.()));

    function pass(message: Message): void {
      try {
        filter.screen(message);
        if (!joined || joined.readAhead.take(message)) return;
        const { remote, server } = joined;
        const { method = '', params } = message;
        if (WRITES.test(method)) remote.beforeWrite();
        if (method === 'process/start') remote.commands.start(params?.processId, params ?? {});
        if (method === 'process/terminate') remote.commands.end(params?.processId);
        const runsCommand = method === 'process/start' || method === 'process/write';
        requests.run(
          () => server.send(message),
          () => (runsCommand ? remote.beforeCommand(listOf(params?.argv)) : undefined),
        );
      } catch (error) {
        reply(errorReply(message.id, error));
      }
    }

    // We have greeted exec-server already, to run commands of our own. Codex gets the answer that we got.
    async function greet({ id, params }: Message): Promise<void> {
      if (params?.resumeSessionId) throw new RpcError('The session in the workspace was lost.');
      const remote = await opening;
      const server = await remote.liveServer();
      if (socket.readyState !== socket.OPEN) return;
      join(server, remote, socket, forward);
      joined = { remote, server, readAhead: new ReadAhead(server, reply) };
      reply({ id, result: filter.screenGreeting(server.greeting) });
    }

    socket.on('message', (data: Buffer) => {
      if (filter.isPlainFileWrite(data)) {
        joined?.readAhead.forget();
        joined?.remote.beforeWrite();
        return requests.run(() => joined?.server.send(data));
      }
      const message = parseMessage(data);
      const refuse = (error: unknown): void => reply(errorReply(message.id, error));
      if (message.method === 'initialize') return void greet(message).catch(refuse);
      if (message.method === 'initialized') return;
      if (message.method === 'environment/info' && joined) {
        // The answer is part of the greeting, and does not change while exec-server runs.
        return reply({ id: message.id, result: filter.screenGreeting(joined.server.greeting).environmentInfo });
      }
      if (!detours.some((detour) => detour.take(message))) pass(message);
    });
  });
}

interface Writer {
  reply: (message: Message) => void;
  forward: (part: Buffer, isLast: boolean, onWritten: () => void) => void;
}

/** A large message goes out as fragments, between which no reply of ours may come. */
function writerFor(socket: WebSocket): Writer {
  const waiting: string[] = [];
  let isMidMessage = false;
  const flush = (): void => {
    if (!isMidMessage) for (const text of waiting.splice(0)) socket.send(text);
  };
  return {
    reply(message) {
      waiting.push(JSON.stringify(message));
      flush();
    },
    forward(part, isLast, onWritten) {
      socket.send(part, { binary: false, fin: isLast }, onWritten);
      isMidMessage = !isLast;
      flush();
    },
  };
}

function join(server: ExecServer, remote: Remote, socket: WebSocket, forward: Writer['forward']): void {
  const messages = new InOrder();
  let heldBytes = 0;
  const adjustFlow = (): void =>
    server.setPaused(socket.readyState === socket.OPEN && socket.bufferedAmount + heldBytes > BACKLOG_LIMIT_BYTES);
  server.relayTo((part, isLast) => {
    const send = (): void => {
      heldBytes -= part.length;
      forward(part, isLast, adjustFlow);
    };
    heldBytes += part.length;
    // Codex hears that a command has ended only once its git work is on the host.
    const isExit = part.length < 1024 && part.includes('"method":"process/exited"');
    if (isExit) remote.commands.end(parseMessage(part).params?.processId);
    messages.run(send, () => (isExit ? remote.afterCommand() : undefined));
    adjustFlow();
  });
  // When Codex hangs up, it tells the model that its open requests failed. Closing exec-server keeps them from running.
  socket.once('close', () => void server.close());
  // On a closed socket, Codex tells the model that its commands were lost, and connects afresh for the next one.
  void server.ended.then(() => {
    remote.commands.endAll();
    socket.terminate();
  });
}
