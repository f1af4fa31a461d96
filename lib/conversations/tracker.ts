import { warn } from '../system/dialog.ts';
import { hasCode, messageOf } from '../system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../system/fields.ts';
import { Claims } from './claims.ts';
import { type Change, noteConversation } from './index-file.ts';

export const COPY_NOTICE = 'Codex cannot switch a conversation to or from a fixture, so this is a copy with a new id.';

const PREVIEW_LENGTH = 100;
/** A resume that has not succeeded by then has failed, and must not keep others out. */
const RESERVATION_MS = 60_000;

/** Follows a bridge's requests, to index the conversations that can be resumed and to keep each open in one place. */
export class ConversationTracker {
  /** The conversation that the user was in last. */
  latestId: string | undefined;
  readonly #remembered: Change['settings'];
  readonly #workspace: string;
  readonly #isIndexed: boolean;
  readonly #claims = new Claims();
  /** What we know of each of the user's conversations that is open here. */
  readonly #known = new Map<string, Pick<Change, 'file' | 'name' | 'provider'>>();

  /** Automation's conversations are not indexed: they are many, `runs` lists them, and `resume --last` skips them. */
  constructor(workspaceKey: string, { isIndexed = true, remembered = {} } = {}) {
    this.#remembered = remembered;
    this.#isIndexed = isIndexed;
    this.#workspace = workspaceKey;
  }

  /** Call it before `thread/resume`. Throws if the conversation is open elsewhere. */
  async reserve(threadId: string): Promise<void> {
    const id = threadId.toLowerCase();
    await this.#claims.acquire(id).catch((error: unknown) => {
      if (!hasCode(error, 'unwritable-file', 'no-process-table')) throw error;
      this.#warnOf(error);
    });
    setTimeout(() => this.#withdraw(id), RESERVATION_MS).unref();
  }

  /** Call it after a request has succeeded, and for the notification `thread/closed`. */
  observe(method: string, params: Fields, result: Fields): void {
    const thread = fieldsOf(result.thread);
    const id = String(thread.id ?? params.threadId);
    try {
      this.#follow(method, id, params, thread);
    } catch (error) {
      this.#warnOf(error);
    }
  }

  close(): void {
    this.#claims.releaseAll();
  }

  #follow(method: string, id: string, params: Fields, thread: Fields): void {
    switch (method) {
      // Codex writes a new conversation to disk with its first turn, not before.
      case 'thread/start':
        return this.#opened(id, thread);
      case 'thread/resume':
      case 'thread/fork':
        this.#withdraw(String(params.threadId), id);
        this.#opened(id, thread);
        return this.#used(id, thread.preview);
      case 'turn/start':
        return this.#used(id, objectsOf(params.input).find(({ text }) => text)?.text);
      case 'thread/shellCommand':
        return this.#used(id, `!${String(params.command)}`);
      case 'thread/name/set':
        Object.assign(this.#known.get(id) ?? {}, { name: textOf(params.name) });
        return this.#note({ id, name: textOf(params.name) });
      case 'thread/unarchive':
        return this.#note({ id, file: textOf(thread.path) });
      // Codex keeps a conversation loaded and locked for a while after its last client has unsubscribed.
      case 'thread/closed':
        return this.#closed(id);
      case 'thread/archive':
      case 'thread/delete':
        if (this.latestId === id) this.latestId = undefined;
        if (method === 'thread/delete') this.#note({ id, isDeleted: true });
        return this.#closed(id);
    }
  }

  #opened(id: string, { ephemeral, parentThreadId, path, name, modelProvider }: Fields): void {
    if (ephemeral || parentThreadId) return;
    this.#known.set(id, { file: textOf(path), name: textOf(name), provider: textOf(modelProvider) });
    this.#claims.take(id);
  }

  #used(id: string, prompt: unknown): void {
    const known = this.#known.get(id);
    if (!known) return;
    this.latestId = id;
    const use = { workspace: this.#workspace, usedAt: Date.now(), settings: this.#remembered };
    this.#note({ id, preview: previewOf(prompt), ...use, ...known });
  }

  /** Gives up a reservation that did not lead to this conversation being open. */
  #withdraw(id: string, opening?: string): void {
    if (id !== opening && !this.#known.has(id)) this.#claims.release(id);
  }

  #closed(id: string): void {
    this.#known.delete(id);
    this.#claims.release(id);
  }

  #note(change: Change): void {
    // The change is stored even if folding fails, and the next one tries again.
    if (this.#isIndexed) noteConversation(change).catch(() => undefined);
  }

  #warnOf(error: unknown): void {
    warn(`${messageOf(error)} To resume this conversation, give its whole id.`);
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function previewOf(prompt: unknown): string | undefined {
  const start = textOf(prompt)?.trimStart().slice(0, PREVIEW_LENGTH) ?? '';
  const wholeCharacters = start.replace(/[\ud800-\udbff]$/, '');
  return wholeCharacters.replaceAll(/\s+/g, ' ').trimEnd() || undefined;
}
