import type { WebSocket } from 'ws';
import { sendToAppServer } from '../codex/send.ts';
import { type Message, parseMessage, Requests } from '../codex/rpc.ts';
import { connectWebSocket, type Endpoint } from '../http/web-sockets.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';

export interface UpstreamListener {
  /** The parameters of the editor's `initialize`. */
  handshake: Fields;
  /** Gets the notifications and questions, in order with the replies. */
  onMessage(message: Message, from: Upstream): void;
  onEnd(upstream: Upstream, reason: Error): void;
}

/** A connection to one app-server or front proxy, on an editor's behalf. */
export class Upstream {
  /** The answer to `initialize`. */
  greeting: Fields = {};
  isOpen = true;
  readonly #socket: WebSocket;
  readonly #requests = new Requests((message) => this.send(message), 'editor');
  readonly call = (method: string, params?: Fields): Promise<Fields> => this.#requests.call(method, params);

  /** `reason` says why the connection has ended, once it has. */
  static async connect(endpoint: Endpoint, listener: UpstreamListener, reason: () => Error): Promise<Upstream> {
    const upstream = new Upstream(await connectWebSocket(endpoint), listener, reason);
    const { handshake } = listener;
    // The front proxy needs the experimental fields and every notification, whatever the editor asks for.
    const capabilities = {
      ...fieldsOf(handshake.capabilities),
      experimentalApi: true,
      optOutNotificationMethods: null,
    };
    upstream.greeting = await upstream.call('initialize', { ...handshake, capabilities }).catch((error: unknown) => {
      upstream.close();
      throw error;
    });
    upstream.send({ method: 'initialized' });
    return upstream;
  }

  private constructor(socket: WebSocket, listener: UpstreamListener, reason: () => Error) {
    this.#socket = socket;
    // Each message gets its own turn of the event loop, in which a reply is passed on before the next message is.
    socket.on('message', (data: Buffer) => {
      const message = parseMessage(data);
      setImmediate(() => this.#requests.settle(message) || (message.method && listener.onMessage(message, this)));
    });
    socket.once('close', () =>
      setImmediate(() => {
        this.isOpen = false;
        this.#requests.end(reason());
        listener.onEnd(this, reason());
      }),
    );
  }

  send(message: Message): void {
    sendToAppServer(this.#socket, message);
  }

  close(): void {
    this.#socket.terminate();
  }
}
