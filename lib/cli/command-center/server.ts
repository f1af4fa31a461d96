import { setTimeout as sleep } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { Call, ClientMethod } from '../../codex/protocol.ts';
import { errorReply, type Message, parseMessage, Requests, RpcError } from '../../codex/rpc.ts';
import { connectWebSocket, type Endpoint, serveWebSockets } from '../../http/web-sockets.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { ANSWERS, type Choice, type ListContext } from './answers.ts';
import { Labels } from './labels.ts';
import { type RowFilter, Rows } from './rows.ts';

/** A claim becomes void when its process dies, which changes no file. So the list looks, and does not watch. */
const LOOK_EVERY_MS = 500;
const METHOD_NOT_FOUND = -32601;

export interface ListOptions {
  /** An app-server with no environment, which reads the transcripts. */
  appServer: Endpoint;
  anchor: string;
  fits: RowFilter;
}

export interface ListServer extends Endpoint {
  chosen: Promise<Choice>;
}

/** Serves the part of the app-server's protocol that the Command Center needs to list conversations. */
export async function serveList({ appServer, anchor, fits }: ListOptions, cleanup: Cleanup): Promise<ListServer> {
  const labels = new Labels();
  let settle: (choice: Choice) => void;
  const chosen = new Promise<Choice>((resolve) => (settle = resolve));
  const choose = (choice: Choice): Promise<never> => new Promise(() => settle(choice));

  async function serve(socket: WebSocket): Promise<void> {
    socket.pause();
    const call = await connectFor(socket, appServer);
    const list = { call, anchor, labels, choose, rows: new Rows(call, labels, fits) };
    const send = (message: Message): void => socket.send(JSON.stringify(message));
    socket.on('message', (data: Buffer) => void reply(parseMessage(data), list, send)).resume();
    while (socket.readyState === socket.OPEN) {
      await sleep(LOOK_EVERY_MS, undefined, { ref: false });
      (await list.rows.changes()).forEach(send);
    }
  }
  // The TUI says that its list is stale, and connects again.
  const server = await serveWebSockets((socket) => void serve(socket).catch(() => socket.terminate()));
  cleanup.add(() => server.close());
  return { url: server.url, token: server.token, chosen };
}

/** Gives the client a connection of its own. Only answers come back from it: the app-server's news is not the list's. */
async function connectFor(socket: WebSocket, appServer: Endpoint): Promise<Call> {
  const upstream = await connectWebSocket(appServer);
  const requests = new Requests((message) => upstream.send(JSON.stringify(message)));
  upstream.on('message', (data: Buffer) => requests.settle(parseMessage(data)));
  upstream.once('close', () => {
    requests.end(new RpcError("Codex's app-server has closed the connection."));
    socket.close();
  });
  if (socket.readyState === socket.OPEN) socket.once('close', () => upstream.close());
  else upstream.close();
  return requests.call.bind(requests) as Call;
}

async function reply(request: Message, list: ListContext, send: (message: Message) => void): Promise<void> {
  const { id, method, params = {} } = request;
  if (id === undefined || method === undefined) return;
  try {
    if (!Object.hasOwn(ANSWERS, method)) throw new RpcError('Open a conversation to do that.', METHOD_NOT_FOUND);
    const answer = ANSWERS[method as ClientMethod] as (params: Fields, list: ListContext, method: string) => unknown;
    send({ id, result: fieldsOf(await answer(params, list, method)) });
  } catch (error) {
    send(errorReply(id, error instanceof Failure ? adviceOf(error) : error));
  }
}
