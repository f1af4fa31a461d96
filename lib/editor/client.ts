import { randomUUID } from 'node:crypto';
import { type Message, Requests } from '../codex/rpc.ts';
import { adviceOf } from '../system/errors.ts';
import { type Fields, fieldsOf, listOf } from '../system/fields.ts';
import type { Ask } from './questions.ts';
import type { Upstream } from './upstream.ts';

/** The editor, as several app-servers see it. Each numbers its questions from 0, so they get new ids here. */
export class EditorClient {
  /** The parameters of its `initialize`. */
  readonly handshake: Fields;
  readonly #write: (message: Message) => void;
  readonly #unwanted: Set<unknown>;
  readonly #own: Requests;
  readonly #questions = new Map<unknown, { from: Upstream; question: Message }>();
  /** By conversation, the turn that is running. */
  readonly #turns = new Map<unknown, { from: Upstream; turn: Fields }>();

  constructor(handshake: Fields, write: (message: Message) => void) {
    this.handshake = handshake;
    this.#write = write;
    this.#unwanted = new Set(listOf(fieldsOf(handshake.capabilities).optOutNotificationMethods));
    this.#own = new Requests(write);
  }

  notify(method: string, params: Fields): void {
    if (!this.#unwanted.has(method)) this.#write({ method, params });
  }

  /** Passes on a notification or a question. */
  pass(message: Message, from: Upstream): void {
    const { method = '', params = {} } = message;
    if (message.id !== undefined) {
      const id = randomUUID();
      this.#questions.set(id, { from, question: message });
      return this.#write({ ...message, id });
    }
    if (method === 'serverRequest/resolved') return this.#resolve(from, ({ id }) => id === params.requestId);
    if (method === 'turn/started') this.#turns.set(params.threadId, { from, turn: fieldsOf(params.turn) });
    if (method === 'turn/completed') this.#turns.delete(params.threadId);
    this.notify(method, params);
  }

  /** Takes the editor's answer to a question. */
  settle(answer: Message): void {
    const { from, question } = (!this.#own.settle(answer) && this.#questions.get(answer.id)) || {};
    from?.send({ ...answer, id: question?.id });
    // Only a question in a conversation is reported as resolved.
    if (!question?.params?.threadId) this.#questions.delete(answer.id);
  }

  /** Ends the questions and turns of a connection that has ended, so that the editor waits for none of them. */
  abandon(upstream: Upstream, reason: Error): void {
    this.#resolve(upstream, () => true);
    for (const [threadId, { from, turn }] of this.#turns) {
      if (from !== upstream) continue;
      const error = { message: adviceOf(reason), codexErrorInfo: null, additionalDetails: null };
      this.notify('error', { threadId, turnId: turn.id, error, willRetry: false });
      this.pass({ method: 'turn/completed', params: { threadId, turn: { ...turn, status: 'failed', error } } }, from);
      this.notify('thread/status/changed', { threadId, status: { type: 'idle' } });
    }
  }

  /** Asks in a conversation, as an MCP server would. */
  askIn(threadId: unknown): Ask {
    const form = { mode: 'form', requestedSchema: { type: 'object', properties: {} }, _meta: null };
    const place = { threadId, turnId: null, serverName: 'codex-devpod', environmentId: null };
    return async (message) =>
      (await this.#own.call('mcpServer/elicitation/request', { ...place, ...form, message })).action;
  }

  close(): void {
    this.#own.end(new Error('The editor has gone.'));
  }

  #resolve(upstream: Upstream, isMeant: (question: Message) => boolean): void {
    for (const [requestId, { from, question }] of this.#questions) {
      if (from !== upstream || !isMeant(question)) continue;
      this.#questions.delete(requestId);
      this.notify('serverRequest/resolved', { threadId: question.params?.threadId, requestId });
    }
  }
}
