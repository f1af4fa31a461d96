import { warn } from '../system/dialog.ts';
import { hasCode, messageOf } from '../system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../system/fields.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { storeAnswer } from './answers.ts';
import { type Activity, Claims } from './claims.ts';
import { type Change, noteConversation, type Outcome } from './index-file.ts';

export const COPY_NOTICE = 'Codex cannot switch a conversation to or from a fixture, so this is a copy with a new id.';

const PREVIEW_LENGTH = 100;
/** A resume that has not succeeded by then has failed, and must not keep others out. */
const RESERVATION_MS = 60_000;
/** The requests after which a conversation is the one that its client was in last. */
const USES = ['thread/resume', 'thread/fork', 'turn/start', 'thread/shellCommand'];
const REMOVALS = ['thread/archive', 'thread/delete'];

/** A command that opens conversations on a bridge. */
export interface Attendant {
  pid: number;
  tmuxSocket?: string;
  /** The conversation that it was in last. */
  latestId?: string;
}

export interface TurnEnd {
  outcome: Outcome;
  /** The model's last message, or the error of a turn that failed. */
  answer: string | undefined;
}

/** Follows a bridge's requests, to index the conversations that can be resumed and to keep each open in one place. */
export class ConversationTracker {
  readonly #remembered: Change['settings'];
  readonly #workspace: string;
  readonly #isIndexed: boolean;
  readonly #claims = new Claims();
  readonly #warnOnce = withoutRepeats(warn);
  /** What we know of each of the user's conversations that is open here. */
  readonly #known = new Map<string, Pick<Change, 'file' | 'name' | 'provider' | 'preview'>>();

  /** Automation's conversations are not indexed: they are many, `runs` lists them, and `resume --last` skips them. */
  constructor(workspaceKey: string, { isIndexed = true, remembered = {} } = {}) {
    this.#remembered = remembered;
    this.#isIndexed = isIndexed;
    this.#workspace = workspaceKey;
  }

  /** Call it before `thread/resume`. Throws if the conversation is open elsewhere. */
  async reserve(threadId: string, attendant?: Attendant): Promise<void> {
    const id = threadId.toLowerCase();
    await this.#claims.acquire(id, { clientPid: attendant?.pid }).catch((error: unknown) => {
      if (!hasCode(error, 'unwritable-file', 'no-process-table')) throw error;
      this.#warnOf(error);
    });
    setTimeout(() => this.#withdraw(id), RESERVATION_MS).unref();
  }

  /** Call it after a request has succeeded, and for the notification `thread/closed`. */
  observe(method: string, params: Fields, result: Fields, attendant?: Attendant): void {
    const thread = fieldsOf(result.thread);
    const id = String(thread.id ?? params.threadId);
    this.#guarded(() => this.#follow(method, id, params, thread));
    if (attendant && USES.includes(method) && this.#known.has(id)) attendant.latestId = id;
    if (attendant?.latestId === id && REMOVALS.includes(method)) attendant.latestId = undefined;
  }

  /** Records who has a conversation open and what it is doing, for `sessions` and `resume`. */
  describe(id: string, attendant: Attendant | undefined, activity: Activity | undefined): void {
    if (!this.#known.has(id)) return;
    const details = { clientPid: attendant?.pid ?? null, tmuxSocket: attendant?.tmuxSocket, activity };
    this.#guarded(() => this.#claims.take(id, details));
  }

  /** Records the turn as interrupted, which stays if we are killed before `turnEnded`. */
  turnBegan(id: string): void {
    this.#guarded(() => this.#used(id, undefined, 'interrupted'));
  }

  turnEnded(id: string, { outcome, answer }: TurnEnd): void {
    if (!this.#isIndexed || !this.#known.has(id)) return;
    this.#guarded(() => {
      this.#note({ id, outcome });
      storeAnswer(id, answer);
    });
  }

  /** Undefined for a conversation that is not the user's own, such as a sub-agent's, or that `sessions` leaves out. */
  titleOf(id: string): string | undefined {
    const known = this.#isIndexed ? this.#known.get(id) : undefined;
    return known && (known.name ?? known.preview ?? '');
  }

  close(): void {
    // Connections close a moment later, and describing their conversations would claim those again.
    this.#known.clear();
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
      case 'thread/archive':
        return this.#closed(id);
      case 'thread/delete':
        this.#note({ id, isDeleted: true });
        storeAnswer(id, undefined);
        return this.#closed(id);
    }
  }

  #opened(id: string, { ephemeral, parentThreadId, path, name, modelProvider }: Fields): void {
    if (ephemeral || parentThreadId) return;
    this.#known.set(id, { file: textOf(path), name: textOf(name), provider: textOf(modelProvider) });
  }

  #used(id: string, prompt: unknown, outcome?: Outcome): void {
    const known = this.#known.get(id);
    if (!known) return;
    known.preview ??= previewOf(prompt);
    const use = { workspace: this.#workspace, usedAt: Date.now(), settings: this.#remembered };
    this.#note({ id, ...use, ...known, ...(outcome && { outcome }) });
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

  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#warnOf(error);
    }
  }

  #warnOf(error: unknown): void {
    this.#warnOnce(`${messageOf(error)} To resume this conversation, give its whole id.`);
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
