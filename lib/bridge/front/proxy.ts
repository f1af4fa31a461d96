import type { WebSocket } from 'ws';
import { errorReply, type Message, parseMessage, Requests, RpcError } from '../../codex/rpc.ts';
import type { ConversationTracker } from '../../conversations/tracker.ts';
import { connectWebSocket, type Endpoint, serveWebSockets } from '../../http/web-sockets.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import type { Remote } from '../remote/remote.ts';
import { type Connection, requireOwnThread } from './connection.ts';
import { type LocalCommand, localCallIn, startLocalCall } from './local-command.ts';
import { showOutage } from './outage-status.ts';
import { pinFolders, type Pins, unpin } from './pins.ts';
import { ruleFor } from './policy.ts';
import { Questions } from './questions.ts';
import { TuiView } from './tui-view.ts';

/** Gives the parts of a request that are to change. The policy then applies to the result. */
export type Amendment = (params: Fields) => Pick<Message, 'method' | 'params'>;

export interface FrontProxy extends Endpoint {
  /** Shows a warning in every client. False if there is none. */
  warn(message: string): boolean;
  /** Asks the clients as the app-server would. The first answer counts. */
  ask: Connection['ask'];
  pins: Pins;
  /** Add a conversation from elsewhere to let clients open it. */
  guestThreads: Set<unknown>;
  /** Add one to answer `\NAME` on the host, when the TUI sends it. It is kept from the app-server. */
  localCommands: Map<string, LocalCommand>;
  /** Add one to change the next request with that method. */
  amendments: Map<string, Amendment>;
  tui: TuiView;
  /** Has an event for each notification that a client is sent, such as `turn/completed`. */
  events: EventTarget;
  close(): void;
}

export interface FrontOptions {
  appServer: Endpoint;
  pins: Pins;
  remote: Remote;
  conversations: ConversationTracker;
}

type Shared = Pick<FrontProxy, 'guestThreads' | 'localCommands' | 'amendments' | 'tui' | 'events'> &
  Pick<Connection, 'ownThreads'> & { questions: Questions };

/** The app-server as clients get to see it: each of their requests goes through the policy. */
export async function serveFrontProxy(options: FrontOptions): Promise<FrontProxy> {
  const clients = new Set<WebSocket>();
  const questions = new Questions(clients);
  const shared = {
    guestThreads: new Set(),
    localCommands: new Map<string, LocalCommand>(),
    amendments: new Map<string, Amendment>(),
    tui: new TuiView(),
    events: new EventTarget(),
    ask: questions.ask,
  };
  const ownThreads = new Set();
  const server = await serveWebSockets((client) => {
    clients.add(client.once('close', () => clients.delete(client)));
    client.pause();
    connectWebSocket(options.appServer).then(
      (upstream) => {
        join(client, upstream, { ...options, ...shared, ownThreads, questions });
        client.resume();
      },
      () => client.terminate(),
    );
  });
  const warn = (message: string): boolean => {
    const notification = JSON.stringify({ method: 'warning', params: { threadId: null, message } });
    for (const client of clients) client.send(notification);
    shared.events.dispatchEvent(new Event('warning'));
    return clients.size > 0;
  };
  return { ...server, ...shared, pins: options.pins, warn };
}

function join(client: WebSocket, upstream: WebSocket, options: FrontOptions & Shared): void {
  const { pins, remote, conversations, ownThreads, guestThreads, amendments, tui, events, questions } = options;
  // Our own clients may share the TUI's bridge, and their prompts are not a person's.
  let isTui = false;
  const toUpstream = (message: Message): void => upstream.send(JSON.stringify(message));
  const toClient = (message: Message): void => {
    unpin(message, pins);
    client.send(JSON.stringify(message));
    if (isTui) tui.notified(message);
    if (message.method) events.dispatchEvent(new Event(message.method));
  };
  const requests = new Requests(toUpstream);
  const closing = new AbortController();
  const connection: Connection = {
    pins,
    remote,
    conversations,
    ownThreads,
    detachedThreads: new Set(),
    activeTurns: new Map(),
    shellCommands: new Set(),
    closed: closing.signal,
    call: requests.call.bind(requests),
    notify: (method, params) => toClient({ method, params }),
    ask: questions.ask,
  };
  for (const name of ['warning', 'turn/started']) {
    events.addEventListener(name, () => showOutage(connection), { signal: closing.signal });
  }
  /** The app-server's messages wait for these. */
  const holds = new Set<Promise<void>>();
  const hold = (until: Promise<void>): void => {
    holds.add(until);
    void until.then(() => holds.delete(until));
  };

  async function serve(message: Message, method: string): Promise<void> {
    const { id, params = {} } = message;
    const rule = ruleFor(method);
    if (rule.kind === 'refuse') throw new RpcError(rule.reason, rule.code);
    const { threadId } = fieldsOf(params);
    if (threadId && !ownThreads.has(threadId) && !guestThreads.has(threadId))
      await requireOwnThread(threadId, connection);
    if (method === 'initialize') isTui = fieldsOf(fieldsOf(params).clientInfo).name === 'codex-tui';
    const local = isTui && localCallIn(method, fieldsOf(params), options.localCommands);
    if (local) {
      const { result, shown } = startLocalCall(local, method, params, connection);
      hold(shown);
      return toClient({ id, result });
    }
    if (rule.kind === 'pass') {
      pinFolders(fieldsOf(params), pins);
      return toUpstream(message);
    }
    const result = await rule.handle(params, connection, method);
    toClient({ id, result });
    conversations.observe(method, params, result);
    if (isTui) tui.answered(method, result, connection);
  }

  client.on('message', (data: Buffer) => {
    const message = amended(parseMessage(data), amendments);
    const { id, method } = message;
    if (questions.settle(message)) return;
    // The rest are answers to the app-server's questions, and notifications.
    if (id === undefined || method === undefined) return toUpstream(message);
    const serving = serve(message, method).catch((error: unknown) => toClient(errorReply(id, error)));
    if (method === 'thread/resume' || method === 'thread/fork') hold(serving);
  });

  let delivered: Promise<unknown> = Promise.resolve();
  upstream.on('message', (data: Buffer) => {
    const message = parseMessage(data);
    if (requests.settle(message) || isAboutHostSandbox(message)) return;
    followTurns(message, connection);
    if (message.method === 'turn/completed') questions.withdrawAll(message.params?.threadId);
    if (message.method === 'thread/closed') forgetThread(fieldsOf(message.params).threadId, connection);
    // What the app-server sent after a reply must not overtake it, and a rule takes some steps to pass a reply on.
    setImmediate(() => {
      if (holds.size > 0) delivered = Promise.all([delivered, ...holds]);
      delivered = delivered.then(() => toClient(message));
    });
  });

  client.once('close', () => {
    closing.abort();
    // A resume that is under way has a goal or queued messages to put back.
    void Promise.all(holds).then(() => upstream.close());
  });
  upstream.once('close', () => {
    requests.end(new RpcError("Codex's app-server has closed the connection."));
    setImmediate(() => void delivered.then(() => client.close()));
  });
  if (client.readyState !== client.OPEN) upstream.close();
}

function amended(message: Message, amendments: FrontProxy['amendments']): Message {
  const { method = '', params = {} } = message;
  const amend = amendments.get(method);
  amendments.delete(method);
  return amend ? { ...message, ...amend(params) } : message;
}

function followTurns({ method, params }: Message, { activeTurns }: Connection): void {
  if (method === 'turn/started') activeTurns.set(params?.threadId, fieldsOf(params?.turn).id);
  if (method === 'turn/completed') activeTurns.delete(params?.threadId);
}

/** A bridge may serve any number of conversations, so it keeps nothing of one that Codex has unloaded. */
function forgetThread(threadId: unknown, { conversations, ownThreads, activeTurns }: Connection): void {
  ownThreads.delete(threadId);
  activeTurns.delete(threadId);
  conversations.observe('thread/closed', { threadId }, {});
}

/** Codex warns when the host has no bubblewrap, though it is the workspace's sandbox that counts. */
function isAboutHostSandbox({ method, params }: Message): boolean {
  return (
    (method === 'configWarning' || method === 'warning') &&
    String(params?.summary ?? params?.message).includes('bubblewrap')
  );
}
