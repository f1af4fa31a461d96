import { connectWebSocket, type Endpoint } from '../http/web-sockets.ts';
import { Failure } from '../system/errors.ts';
import type { Call, NotificationMethod, ServerMessage } from './protocol.ts';
import { type Message, parseMessage, Requests } from './rpc.ts';
import { sendToAppServer } from './send.ts';

export interface AppServerClientOptions {
  /** The client that Codex credits the conversations to, and its version. */
  name: string;
  version: string;
  unwanted?: NotificationMethod[];
  /** A better reason than "the connection closed", for an owner who watches the server's process. */
  ended?: Promise<Failure>;
}

export interface AppServerClient {
  call: Call;
  send(message: Message): void;
  /** The listener gets the server's notifications and requests. */
  onMessage(listener: (message: ServerMessage) => void): void;
  /** Settles with the failure that every call gets from then on. */
  ended: Promise<Failure>;
  close(): void;
}

/** Connects to an app-server, or to the front proxy, and completes the handshake. */
export async function connectToAppServer(
  endpoint: Endpoint,
  options: AppServerClientOptions,
): Promise<AppServerClient> {
  const { name, version, unwanted } = options;
  const socket = await connectWebSocket(endpoint);
  const send = (message: Message): void => sendToAppServer(socket, message);
  const requests = new Requests(send);
  const call = requests.call.bind(requests) as Call;
  const listeners: ((message: ServerMessage) => void)[] = [];
  socket.on('message', (data: Buffer) => {
    const message = parseMessage(data);
    if (requests.settle(message) || !message.method) return;
    for (const listener of listeners) listener({ params: {}, ...message } as ServerMessage);
  });
  const failure = (): Failure => new Failure('bridge-closed', 'The connection to Codex closed.', { fix: 'Try again.' });
  const ended = options.ended ?? new Promise((resolve) => socket.once('close', resolve)).then(failure);
  void ended.then((reason) => requests.end(reason));
  await call('initialize', {
    clientInfo: { name, title: null, version },
    capabilities: { experimentalApi: true, requestAttestation: false, optOutNotificationMethods: unwanted },
  });
  send({ method: 'initialized' });
  return { call, send, onMessage: (listener) => listeners.push(listener), ended, close: () => socket.terminate() };
}
