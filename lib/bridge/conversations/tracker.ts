import { messageOf } from '../../system/errors.ts';
import { type Conversation, noteConversation } from './index-file.ts';
import { type Fields, fieldsOf } from '../rpc.ts';

const PREVIEW_LENGTH = 100;

/** Follows a bridge's requests, to index the conversations that can be resumed. */
export class ConversationTracker {
  /** The one that the user was in last. */
  latestId: string | undefined;
  readonly #workspace: string;
  readonly #warn: (message: string) => void;
  readonly #stored = new Set<string>();

  constructor(workspaceKey: string, warn: (message: string) => void) {
    this.#workspace = workspaceKey;
    this.#warn = warn;
  }

  observe(method: string, params: Fields, result: Fields): void {
    const thread = fieldsOf(result.thread);
    const id = String(thread.id ?? params.threadId);
    if (thread.id && !thread.ephemeral && !thread.parentThreadId && method !== 'thread/read') this.#stored.add(id);
    if (!this.#stored.has(id)) return;
    // Codex writes a new conversation to disk with its first turn, not before.
    if (method === 'turn/start') this.#note(id, { preview: previewOf(fieldsOf((params.input as unknown[])[0]).text) });
    if (method === 'thread/name/set') this.#note(id, { name: String(params.name) });
    if (method === 'thread/resume' || method === 'thread/fork') this.#note(id, { preview: previewOf(thread.preview) });
  }

  #note(id: string, details: Partial<Conversation>): void {
    if (!details.name) this.latestId = id;
    try {
      noteConversation({ id, workspace: this.#workspace, usedAt: Date.now(), ...details });
    } catch (error) {
      this.#warn(`${messageOf(error)} To resume this conversation, give its whole id.`);
    }
  }
}

function previewOf(text: unknown): string | undefined {
  if (typeof text !== 'string') return undefined;
  return text.trimStart().slice(0, PREVIEW_LENGTH).replaceAll(/\s+/g, ' ').trimEnd() || undefined;
}
