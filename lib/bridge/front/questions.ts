import type { WebSocket } from 'ws';
import type { Message } from '../../codex/rpc.ts';
import type { Fields } from '../../system/fields.ts';

const ID_PREFIX = 'codex-devpod-question-';

/** Our own requests to the clients, among those of the app-server. */
export class Questions {
  readonly #clients: Set<WebSocket>;
  readonly #open = new Map<unknown, { threadId: unknown; close(answer: Fields): void }>();
  #count = 0;

  constructor(clients: Set<WebSocket>) {
    this.#clients = clients;
  }

  readonly ask = (method: string, params: Fields, signal: AbortSignal): Promise<Fields> =>
    new Promise((resolve) => {
      if (signal.aborted || this.#clients.size === 0) return resolve({});
      const [id, { threadId }] = [`${ID_PREFIX}${++this.#count}`, params];
      const withdraw = (): void => close({});
      const close = (answer: Fields): void => {
        this.#open.delete(id);
        signal.removeEventListener('abort', withdraw);
        this.#send({ method: 'serverRequest/resolved', params: { threadId, requestId: id } });
        resolve(answer);
      };
      signal.addEventListener('abort', withdraw);
      this.#open.set(id, { threadId, close });
      this.#send({ id, method, params });
    });

  /** Whether the message answers one of ours, in time or not. */
  settle({ id, method, result = {} }: Message): boolean {
    if (method !== undefined || !String(id).startsWith(ID_PREFIX)) return false;
    this.#open.get(id)?.close(result);
    return true;
  }

  /** A question does not outlast its turn. */
  withdrawAll(threadId: unknown): void {
    for (const question of this.#open.values()) if (question.threadId === threadId) question.close({});
  }

  #send(message: Message): void {
    for (const client of this.#clients) client.send(JSON.stringify(message));
  }
}
