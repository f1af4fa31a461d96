import type { WebSocket } from 'ws';
import { warn as warnOnTerminal } from '../../system/terminal.ts';
import type { ConversationTracker } from '../conversations/tracker.ts';
import type { Remote } from '../remote/remote.ts';
import { pinFolders, type Pins, unpin } from './pins.ts';
import { type Connection, POLICY } from './policy.ts';
import { errorReply, type Message, parseMessage, Requests } from '../rpc.ts';
import { connectWebSocket, type Endpoint, serveWebSockets } from '../sockets.ts';

export interface FrontProxy extends Endpoint {
  /** Shows a warning in every client, which is the only way to reach a user who is in the TUI. */
  warn(message: string): void;
  close(): void;
}

export interface FrontOptions {
  appServer: Endpoint;
  pins: Pins;
  remote: Remote;
  conversations: ConversationTracker;
}

/** The app-server as clients get to see it: each of their requests goes through the policy. */
export async function serveFrontProxy(options: FrontOptions): Promise<FrontProxy> {
  const clients = new Set<WebSocket>();
  const server = await serveWebSockets((client) => {
    clients.add(client.once('close', () => clients.delete(client)));
    client.pause();
    connectWebSocket(options.appServer).then(
      (upstream) => {
        join(client, upstream, options);
        client.resume();
      },
      () => client.terminate(),
    );
  });
  const warn = (message: string): void => {
    const notification = JSON.stringify({ method: 'warning', params: { threadId: null, message } });
    if (clients.size === 0) warnOnTerminal(message);
    for (const client of clients) client.send(notification);
  };
  return { ...server, warn };
}

function join(client: WebSocket, upstream: WebSocket, { pins, remote, conversations }: FrontOptions): void {
  const toUpstream = (message: Message): void => upstream.send(JSON.stringify(message));
  const toClient = (message: Message): void => {
    unpin(message, pins);
    client.send(JSON.stringify(message));
  };
  const requests = new Requests(toUpstream);
  const connection: Connection = {
    pins,
    remote,
    conversations,
    detachedThreads: new Set(),
    call: requests.call.bind(requests),
  };

  client.on('message', (data: Buffer) => {
    const message = parseMessage(data);
    const { id, method = '', params = {} } = message;
    const rule = Object.hasOwn(POLICY, method) ? POLICY[method] : undefined;
    if (!rule) {
      pinFolders(params, pins);
      return toUpstream(message);
    }
    rule(params, connection, method).then(
      (result) => {
        toClient({ id, result });
        conversations.observe(method, params, result);
      },
      (error: unknown) => toClient(errorReply(id, error)),
    );
  });

  upstream.on('message', (data: Buffer) => {
    const message = parseMessage(data);
    if (requests.settle(message) || isAboutHostSandbox(message)) return;
    // A rule's reply takes a few promise steps; what the app-server sent after that reply must not overtake it.
    setImmediate(toClient, message);
  });

  client.once('close', () => upstream.close());
  upstream.once('close', () => setImmediate(() => client.close()));
  if (client.readyState !== client.OPEN) upstream.close();
}

/** Codex warns when the host has no bubblewrap, though it is the workspace's sandbox that counts. */
function isAboutHostSandbox({ method, params }: Message): boolean {
  return (
    (method === 'configWarning' || method === 'warning') &&
    String(params?.summary ?? params?.message).includes('bubblewrap')
  );
}
