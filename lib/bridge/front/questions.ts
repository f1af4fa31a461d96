import { randomUUID } from 'node:crypto';
import type { Message } from '../../codex/rpc.ts';
import type { Fields } from '../../system/fields.ts';

export const QUESTION_ID_PREFIX = 'codex-devpod-question-';

/** A client, as a conversation sees it. */
export interface Follower {
  send(message: Message): void;
  /** Aborts when the client has gone. */
  closed: AbortSignal;
}

/** Our own open requests to one conversation's clients, which take them for the app-server's. */
export class Questions {
  readonly #clients: () => Follower[];
  readonly #onChange: () => void;
  readonly #open = new Map<unknown, { request: Message; asked: Set<Follower>; close(answer: Fields): void }>();

  constructor(clients: () => Follower[], onChange: () => void) {
    this.#clients = clients;
    this.#onChange = onChange;
  }

  get isWaiting(): boolean {
    return this.#open.size > 0;
  }

  /** The first answer counts. With no client, the question waits for one. The answer is empty if it is withdrawn. */
  ask(method: string, params: Fields, signal: AbortSignal): Promise<Fields> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve({});
      const id = QUESTION_ID_PREFIX + randomUUID();
      const asked = new Set<Follower>();
      const withdraw = (): void => close({});
      const close = (answer: Fields): void => {
        this.#open.delete(id);
        signal.removeEventListener('abort', withdraw);
        const resolved = { method: 'serverRequest/resolved', params: { threadId: params.threadId, requestId: id } };
        for (const client of asked) client.send(resolved);
        resolve(answer);
        this.#onChange();
      };
      signal.addEventListener('abort', withdraw);
      this.#open.set(id, { request: { id, method, params }, asked, close });
      this.offer();
      this.#onChange();
    });
  }

  /** Sends each open question to the clients that have not had it yet. */
  offer(): void {
    for (const { request, asked } of this.#open.values()) {
      for (const client of this.#clients()) if (!asked.has(client) && asked.add(client)) client.send(request);
    }
  }

  settle({ id, result = {} }: Message, from: Follower): void {
    const question = this.#open.get(id);
    if (question?.asked.has(from)) question.close(result);
  }

  withdrawAll(): void {
    for (const question of this.#open.values()) question.close({});
  }
}
