import { EventEmitter } from 'node:events';
import type { WebSocket } from 'ws';
import { parseMessage } from '../../codex/rpc.ts';

// `codex exec` takes about as long to start as Codex takes to open a conversation, and with the same options it always
// begins with the same messages. So a warm session sends those for it while it starts, and has the answers ready.

/** `initialize`, `initialized` and `thread/start`. */
const OPENING_LENGTH = 3;

/** What a connection uses of its client's socket. */
export type ClientSocket = Pick<WebSocket, 'bufferedAmount' | 'close' | 'terminate'> &
  Pick<EventEmitter, 'on' | 'once'> & { send(text: string): void };

/** Passes on a client's first messages, if they open a new conversation. */
export function recordOpening(socket: WebSocket, onOpening: (messages: Buffer[]) => void): void {
  const messages: Buffer[] = [];
  socket.on('message', function record(data: Buffer) {
    if (messages.push(Buffer.from(data)) < OPENING_LENGTH) return;
    socket.off('message', record);
    if (parseMessage(data).method === 'thread/start') onOpening(messages);
  });
}

/** Stands in for the socket of a client that is still starting, and is expected to begin with `opening`. */
export class HeadStart extends EventEmitter implements ClientSocket {
  readonly #opening: Buffer[];
  readonly #unsent: string[] = [];
  #socket: WebSocket | undefined;
  /** How many messages of the opening the client has sent, and how many of its requests have had no reply. */
  #matched = 0;
  #repliesOwed = 0;

  constructor(opening: Buffer[]) {
    super();
    this.#opening = opening;
  }

  get bufferedAmount(): number {
    return this.#socket?.bufferedAmount ?? 0;
  }

  /** Call it once a connection listens. */
  begin(): void {
    for (const message of this.#opening) this.emit('message', message);
  }

  /** A client that begins otherwise is cut off, so that it never gets a conversation that it did not ask for. */
  handOver(socket: WebSocket, onMismatch: () => void): void {
    this.#socket = socket.once('close', () => this.emit('close'));
    socket.on('message', (data: Buffer) => {
      const expected = this.#opening[this.#matched];
      if (!expected) return void this.emit('message', data);
      if (!expected.equals(data)) {
        onMismatch();
        return socket.terminate();
      }
      this.#matched++;
      if (parseMessage(data).id !== undefined) this.#repliesOwed++;
      this.#flush();
    });
  }

  send(text: string): void {
    this.#unsent.push(text);
    this.#flush();
  }

  close(): void {
    if (this.#socket) this.#socket.close();
    else this.emit('close');
  }

  terminate(): void {
    this.#socket?.terminate();
  }

  /** No reply may reach the client before it has sent the request. */
  #flush(): void {
    const isCaughtUp = this.#matched === this.#opening.length;
    while (this.#socket && this.#unsent.length > 0 && (isCaughtUp || this.#repliesOwed > 0)) {
      const text = this.#unsent.shift() ?? '';
      this.#socket.send(text);
      if (!isCaughtUp && parseMessage(Buffer.from(text)).method === undefined) this.#repliesOwed--;
    }
  }
}
