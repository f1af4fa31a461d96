import type { WebSocket } from 'ws';
import type { Call, ServerMessage } from '../../codex/protocol.ts';
import { errorReply, type Message, parseMessage, Requests, RpcError } from '../../codex/rpc.ts';
import type { Attendant } from '../../conversations/tracker.ts';
import { MESSAGE_LIMIT_BYTES } from '../../http/web-sockets.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { sendToAppServer } from '../../codex/send.ts';
import { limitRequest } from './client-limits.ts';
import { Delivery } from './delivery.ts';
import type { FrontClient, FrontContext } from './handler.ts';
import type { ClientSocket } from './head-start.ts';
import { HostView } from './host-view.ts';
import { localCallIn, type LocalCommand, startLocalCall } from './local-command.ts';
import type { PathMaps } from './path-map.ts';
import { pinFolders, unpin } from './pins.ts';
import { ruleFor } from './policy.ts';
import { QUESTION_ID_PREFIX } from './questions.ts';
import type { TuiView } from './tui-view.ts';

/** Gives the parts of a request that are to change. The policy then applies to the result. */
export type Amendment = (params: Fields) => Pick<Message, 'method' | 'params'>;

/** What belongs to one admitted client, however often it connects. */
export interface ClientState {
  attendant: Attendant;
  defaults: FrontClient['defaults'];
  guestThreads: Set<string>;
  localCommands: Map<string, LocalCommand>;
  amendments: Map<string, Amendment>;
  paths: PathMaps | undefined;
  isEditor: boolean;
  tui: TuiView;
  events: EventTarget;
}

/** Joins a client's socket to a socket of its own to the app-server, with the policy between them. */
export class ClientConnection implements FrontClient {
  readonly context: FrontContext;
  readonly attendant: Attendant;
  readonly defaults: FrontClient['defaults'];
  readonly #closing = new AbortController();
  readonly closed = this.#closing.signal;
  readonly #requests = new Requests((message) => this.#sendUpstream(message));
  readonly call = this.#requests.call.bind(this.#requests) as Call;
  readonly #delivery = new Delivery();
  readonly #socket: ClientSocket;
  readonly #upstream: WebSocket;
  readonly #state: ClientState;
  readonly #view: HostView | undefined;
  readonly #warnedOf = new Set<string>();
  #isTui = false;

  constructor(socket: ClientSocket, upstream: WebSocket, state: ClientState, context: FrontContext) {
    this.context = context;
    this.attendant = state.attendant;
    this.defaults = state.defaults;
    this.#state = state;
    this.#socket = socket;
    this.#view = state.paths && new HostView(state.paths);
    socket.on('message', (data: Buffer) => this.#fromClient(parseMessage(data)));
    this.#upstream = upstream.on('message', (data: Buffer) => this.#fromAppServer(parseMessage(data)));
    socket.once('close', () => this.#leave());
    upstream.once('close', () => {
      this.#requests.end(new RpcError("Codex's app-server has closed the connection."));
      this.#delivery.add(() => socket.close());
    });
  }

  send(message: Message): void {
    unpin(message, this.context.pins);
    for (const shown of this.#view?.toClient(message) ?? [message]) this.#socket.send(JSON.stringify(shown));
    // A client that has stopped reading, such as a suspended TUI, must not fill the memory that all sessions share.
    if (this.#socket.bufferedAmount > MESSAGE_LIMIT_BYTES) this.#socket.terminate();
    if (this.#isTui) this.#state.tui.notified(message);
    if (message.method) this.#state.events.dispatchEvent(new Event(message.method));
    if (message.method === 'warning' || message.method === 'turn/started') this.#showOutage();
  }

  permissionsFor({ sandbox, permissions, approvalPolicy }: Fields): Fields {
    return this.#state.isEditor ? { sandbox, permissions, approvalPolicy } : this.defaults.permissions;
  }

  #sendUpstream(message: Message): void {
    sendToAppServer(this.#upstream, message);
  }

  #fromClient(message: Message): void {
    const { id, method } = message;
    if (id !== undefined && method !== undefined) {
      const serving = this.#serve(message).catch((error: unknown) => this.send(errorReply(id, error)));
      if (method === 'thread/resume' || method === 'thread/fork') this.#delivery.hold(serving);
    } else if (String(id).startsWith(QUESTION_ID_PREFIX)) {
      for (const { questions } of this.context.conversations.values()) questions.settle(message, this);
    } else if (id !== undefined || method) {
      // An answer to one of the app-server's questions, or a notification. One nested too deeply to write is dropped.
      ifPossible(() => this.#sendUpstream(this.#view?.fromClient(message) ?? message));
    }
  }

  async #serve(request: Message): Promise<void> {
    const { pins, conversations, tracker } = this.context;
    const { guestThreads, localCommands, tui, isEditor } = this.#state;
    const message = this.#amend(this.#view?.fromClient(request) ?? request);
    const { id, method = '', params = {} } = message;
    const rule = ruleFor(method);
    if (rule.kind === 'refuse') throw new RpcError(rule.reason, rule.code);
    const threadId = params.threadId ?? '';
    if (typeof threadId !== 'string') throw new RpcError('The threadId must be a string.');
    if (isEditor) await this.#limit(method, params);
    else if (threadId && !conversations.has(threadId) && !guestThreads.has(threadId)) await this.#requireOwn(threadId);
    if (method === 'initialize') this.#isTui = fieldsOf(params.clientInfo).name === 'codex-tui';
    const local = this.#isTui && localCallIn(method, params, localCommands);
    if (local) {
      const { result, shown } = startLocalCall(local, method, params, this.context);
      this.#delivery.hold(shown);
      return this.send({ id, result });
    }
    if (rule.kind === 'pass') {
      pinFolders(params, pins);
      return this.#sendUpstream(message);
    }
    const result = await rule.handle(params, this, method);
    this.send({ id, result });
    tracker.observe(method, params, result, this.attendant);
    conversations.get(fieldsOf(result.thread).id)?.onChange();
    if (this.#isTui) tui.answered(method, result, this);
    if (method === 'thread/resume') for (const { questions } of conversations.values()) questions.offer();
  }

  #amend(request: Message): Message {
    const { method = '', params = {} } = request;
    const amend = this.#state.amendments.get(method);
    this.#state.amendments.delete(method);
    return { ...request, ...amend?.(params) };
  }

  async #limit(method: string, params: Fields): Promise<void> {
    for (const message of await limitRequest(method, params, this.context)) {
      if (!this.#warnedOf.has(message))
        this.send({ method: 'warning', params: { threadId: params.threadId ?? null, message } });
      this.#warnedOf.add(message);
    }
  }

  /** The TUI gives the model tools that read and drive any conversation by its id. Other projects' are kept out. */
  async #requireOwn(threadId: string): Promise<void> {
    const { thread } = await this.call('thread/read', { threadId });
    if (thread.cwd === this.context.pins.anchor) return;
    throw new RpcError(
      `That conversation is not from this workspace. To continue it, run: codex-devpod resume ${threadId}`,
    );
  }

  #fromAppServer(message: Message): void {
    if (this.#requests.settle(message) || isAboutHostSandbox(message)) return;
    const { conversations } = this.context;
    if (message.params) conversations.observe(message as ServerMessage, this);
    if (message.id === undefined || !message.method) return this.#delivery.add(() => this.send(message));
    // Codex puts a sub-agent's questions to every connection.
    this.#delivery.add(async () => {
      const conversation = await conversations.find(message.params?.threadId);
      if (!conversation?.parent || conversation.clients.includes(this)) this.send(message);
    });
  }

  /** Puts an outage in the status line of each turn that waits on it. The TUI only counts warnings, in its footer. */
  #showOutage(): void {
    const { remote, conversations } = this.context;
    if (remote.outage === undefined) return;
    for (const { id: threadId, turnId, clients } of conversations.values()) {
      const params = { threadId, turnId, willRetry: true, error: { message: remote.outage } };
      if (turnId && clients.includes(this)) this.send({ method: 'error', params });
    }
  }

  #leave(): void {
    this.#closing.abort();
    for (const conversation of this.context.conversations.values()) conversation.unfollow(this);
    // A resume that is under way has a goal or queued messages to put back.
    void this.#delivery.released().then(() => this.#upstream.close());
  }
}

/** Codex warns when the host has no bubblewrap, though it is the workspace's sandbox that counts. */
export function isAboutHostSandbox({ method, params }: Message): boolean {
  return (
    (method === 'configWarning' || method === 'warning') &&
    String(params?.summary ?? params?.message).includes('bubblewrap')
  );
}
