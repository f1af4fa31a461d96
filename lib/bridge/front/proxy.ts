import type { WebSocket } from 'ws';
import type { Attendant } from '../../conversations/tracker.ts';
import { connectWebSocket, type Endpoint, serveWebSockets } from '../../http/web-sockets.ts';
import type { Fields } from '../../system/fields.ts';
import { type Amendment, ClientConnection, type ClientState } from './connection.ts';
import type { FrontContext } from './handler.ts';
import { type ClientSocket, HeadStart, recordOpening } from './head-start.ts';
import { LoadedConversations } from './loaded-conversations.ts';
import type { LocalCommand } from './local-command.ts';
import { NetworkQuestions } from './network-questions.ts';
import type { PathMaps } from './path-map.ts';
import { TuiView } from './tui-view.ts';
import type { Turns } from './turns.ts';

export type { Amendment };

/** These hold for one client alone. */
export interface ClientOptions {
  /** The command that the client belongs to. Default: this process. */
  attendant?: Attendant;
  /** By NAME, what `\NAME` does on the host when the TUI sends it. The app-server never sees that message. */
  localCommands?: Record<string, LocalCommand>;
  /** By method, a change to the client's first request with that method. */
  amendments?: Record<string, Amendment>;
  /** Ids of conversations from elsewhere that the client may open. */
  guestThreads?: string[];
  /** Clients with the same value begin with the same messages, so that the next one can get a head start. */
  openingKey?: string;
  /** The client is shown the host's paths, and may give them. */
  paths?: PathMaps;
  /** An editor chooses its permissions and settings within the session's, and may open any conversation. */
  isEditor?: boolean;
}

/** One client's own address and token. */
export interface Admission extends Endpoint {
  attendant: Attendant;
  tui: TuiView;
  /** Has an event for each notification that the client is sent, such as `turn/completed`, and `disconnected`. */
  events: EventTarget;
  closed: AbortSignal;
  /** Shows a warning in the client. False if it is not connected. */
  warn(message: string): boolean;
  /** The client's turns go on. */
  close(): void;
}

/**
 * The app-server as clients get to see it: each of their requests goes through the policy. The bridge hands out the
 * arrow functions as its own.
 */
export class FrontProxy {
  readonly turns: Turns;
  readonly network: NetworkQuestions;
  readonly #context: FrontContext;
  readonly #admissions = new Set<Admission>();
  #lastOpening: { key: string; messages: Buffer[] } | undefined;
  #isClosed = false;

  constructor(parts: Omit<FrontContext, 'conversations'>) {
    const conversations = new LoadedConversations(parts.appServer.call, parts.tracker);
    parts.appServer.onMessage((message) => conversations.observe(message));
    this.#context = { ...parts, conversations };
    this.turns = conversations.turns;
    this.network = new NetworkQuestions(this.#context);
  }

  /** Opens a listener for one client, until the admission or the bridge is closed. */
  readonly admit = async (options: ClientOptions): Promise<Admission> => {
    const { attendant = { pid: process.pid } } = options;
    const state: ClientState = {
      attendant,
      defaults: { permissions: this.#context.pins.permissions },
      guestThreads: new Set(options.guestThreads?.map((id) => id.toLowerCase())),
      localCommands: new Map(Object.entries(options.localCommands ?? {})),
      amendments: new Map(Object.entries(options.amendments ?? {})),
      paths: options.paths,
      isEditor: options.isEditor ?? false,
      tui: new TuiView(),
      events: new EventTarget(),
    };
    const connections = new Set<ClientConnection>();
    const server = await this.#listen(state, connections, options.openingKey);
    const closing = new AbortController();
    const admission: Admission = {
      ...server,
      attendant,
      tui: state.tui,
      events: state.events,
      closed: closing.signal,
      warn(message) {
        for (const client of connections) client.send({ method: 'warning', params: { threadId: null, message } });
        return connections.size > 0;
      },
      close: () => {
        if (this.#admissions.delete(admission)) server.close();
        closing.abort();
        this.turns.detach(attendant);
      },
    };
    this.#admissions.add(admission);
    if (this.#isClosed) admission.close();
    return admission;
  };

  /** The sandbox and approval fields of a conversation. A running turn keeps the sandbox that it began with. */
  readonly permissionsOf = (conversationId?: string): Fields => {
    const { conversations, pins } = this.#context;
    return conversations.permissionsOf(conversations.get(conversationId), pins.permissions);
  };

  readonly hasLoaded = (conversationId: string): boolean => this.#context.conversations.has(conversationId);

  /** Asks the clients of the conversation `params.threadId`, as the app-server would. Empty if it is withdrawn. */
  readonly ask = async (method: string, params: Fields, signal: AbortSignal): Promise<Fields> =>
    (await this.#context.conversations.find(params.threadId))?.questions.ask(method, params, signal) ?? {};

  /** Shows a warning in every client. False if there is none. */
  readonly warnClients = (message: string): boolean =>
    [...this.#admissions].filter((admission) => admission.warn(message)).length > 0;

  close(): void {
    this.#isClosed = true;
    for (const admission of this.#admissions) admission.close();
    for (const conversation of this.#context.conversations.values()) {
      for (const command of conversation.commands) command.stop();
      conversation.endTurn();
    }
  }

  async #listen(
    state: ClientState,
    connections: Set<ClientConnection>,
    key: string | undefined,
  ): ReturnType<typeof serveWebSockets> {
    const join = (socket: ClientSocket, upstream: WebSocket): void => {
      const connection = new ClientConnection(socket, upstream, state, this.#context);
      connections.add(connection);
      socket.once('close', () => {
        connections.delete(connection);
        state.events.dispatchEvent(new Event('disconnected'));
      });
    };
    const opening = key !== undefined && this.#lastOpening?.key === key ? this.#lastOpening.messages : undefined;
    let headStart =
      opening &&
      connectWebSocket(this.#context.appServer).then((upstream) => {
        const standIn = new HeadStart(opening);
        join(standIn, upstream);
        standIn.begin();
        return standIn;
      });
    headStart?.catch(() => undefined);

    const accept = async (socket: WebSocket): Promise<void> => {
      const unused = headStart;
      headStart = undefined;
      const prepared = await (unused ?? connectWebSocket(this.#context.appServer));
      if (socket.readyState !== socket.OPEN) return prepared.close();
      if (prepared instanceof HeadStart) prepared.handOver(socket, () => (this.#lastOpening = undefined));
      else join(socket, prepared);
      if (key !== undefined) recordOpening(socket, (messages) => (this.#lastOpening = { key, messages }));
      socket.resume();
    };
    const server = await serveWebSockets((socket) => {
      socket.pause();
      accept(socket).catch(() => socket.terminate());
    });
    const close = (): void => {
      server.close();
      headStart?.then(
        (standIn) => standIn.close(),
        () => undefined,
      );
    };
    return { ...server, close };
  }
}
