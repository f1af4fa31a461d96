import { type Fields, fieldsOf } from '../system/fields.ts';

const ANSWER_PHASES: unknown[] = ['partial_answer', 'final_answer'];
const BETWEEN_MESSAGES = '\n\n';

/**
 * A turn's answer, without the model's commentary. Streamed text cannot be taken back, so only messages that are marked
 * as the answer are streamed. If the model marks none, its last message is the answer, and is sent when the turn ends.
 */
export class TurnAnswer {
  readonly #send: (text: string) => void;
  readonly #parts: string[] = [];
  #unmarked = '';
  /** The message that is arriving, and what goes before its first text. */
  #current: { id: unknown; lead: string } | undefined;
  #sent = '';
  /** Codex has asked the model again after a broken stream. */
  #isRestarted = false;

  constructor(send: (text: string) => void = () => undefined) {
    this.#send = send;
  }

  get text(): string {
    return this.#parts.length > 0 ? this.#parts.join(BETWEEN_MESSAGES) : this.#unmarked;
  }

  absorb(method: string, params: Fields): void {
    if (method === 'item/agentMessage/delta') return this.#stream(params.itemId, String(params.delta));
    const { type, id, phase, text } = fieldsOf(params.item);
    if (type !== 'agentMessage') return;
    const isAnswer = ANSWER_PHASES.includes(phase);
    if (method === 'item/started' && isAnswer) {
      this.#isRestarted ||= this.#current !== undefined;
      this.#current = { id, lead: (this.#parts.length > 0 ? BETWEEN_MESSAGES : '') + String(text) };
    }
    if (method !== 'item/completed') return;
    if (isAnswer) this.#complete(String(text));
    else this.#unmarked = phase === 'commentary' ? '' : String(text);
  }

  /** Sends the rest of the answer. False if the text sent so far is not the start of the answer. */
  flush(): boolean {
    const { text } = this;
    if (!text.startsWith(this.#sent)) return false;
    this.#emit(text.slice(this.#sent.length));
    return true;
  }

  #stream(id: unknown, delta: string): void {
    const current = this.#current;
    if (!current || current.id !== id || this.#isRestarted || delta === '') return;
    this.#emit(current.lead + delta);
    current.lead = '';
  }

  #complete(text: string): void {
    this.#current = undefined;
    if (text === '') return;
    this.#parts.push(text);
    this.#isRestarted = !this.flush();
  }

  #emit(text: string): void {
    this.#sent += text;
    if (text) this.#send(text);
  }
}
