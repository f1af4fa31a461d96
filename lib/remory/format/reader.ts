import type { Delta } from '../../providers/response-writer.ts';
import type { Fields } from '../../system/fields.ts';
import { CALL_START, OutputFault, readCall } from './call-blocks.ts';
import { itemOf } from './calls.ts';
import { anyOf } from './patterns.ts';
import type { PlainTool } from './tools.ts';

export const THINK_START = '<think>';
const THINK_END = '</think>';
/** GLM ends its turn by opening the next one. */
const END_MARKERS = ['<|im_end|>', '<|endoftext|>', '<|fim_suffix|>', '[eop]', '<|user|>', '<|observation|>'];
/** A call's tag in backticks is only mentioned, and starts no call. */
const MARKERS = [THINK_START, THINK_END, CALL_START, `\`${CALL_START}\``, ...END_MARKERS];
const MARKER = new RegExp(anyOf(MARKERS));
const BEGINNINGS = MARKERS.flatMap((marker) => Array.from(marker.slice(1), (_, last) => marker.slice(0, last + 1)));
const UNFINISHED_MARKER = new RegExp(`(?:${anyOf(new Set(BEGINNINGS))})$`);
const LONGEST_MARKER = Math.max(...MARKERS.map(({ length }) => length));

export interface ModelOutput {
  /** Responses items without ids, in order: reasoning, message, calls. */
  items: Fields[];
  /** Why the output cannot be used, worded so that the model can correct it. `items` then holds no calls. */
  fault?: string;
}

/** Streams one generation's reasoning and text. Calls are read at the end, so that none runs if one is broken. */
export class Reader {
  readonly #tools: Map<string, PlainTool>;
  readonly #onDelta: (delta: Delta) => void;
  readonly #texts = { reasoning: '', text: '' };
  #part: Delta['kind'] | 'calls';
  /** Text that may yet become a marker, or everything from the first call on. */
  #unread = '';
  /** Space and end markers, which count only if more text follows. */
  #held = '';

  constructor(tools: Map<string, PlainTool>, isThinking: boolean, onDelta: (delta: Delta) => void) {
    this.#tools = tools;
    this.#onDelta = onDelta;
    this.#part = isThinking ? 'reasoning' : 'text';
  }

  /** Passes on each piece of the output as soon as it is certain. */
  push(text: string): void {
    this.#unread += text;
    this.#read(false);
  }

  /** Passes on what was held back, and gives the whole output. All deltas add up to the texts in `items`. */
  end(): ModelOutput {
    this.#read(true);
    let calls: Fields[] = [];
    let fault: string | undefined;
    try {
      calls = this.#readCalls();
      if (this.#part === 'reasoning') throw new OutputFault(`The reasoning was not closed with ${THINK_END}.`);
      if (calls.length === 0 && !this.#texts.text)
        throw new OutputFault('There was neither an answer nor a tool call.');
    } catch (error) {
      if (!(error instanceof OutputFault)) throw error;
      fault = error.message;
    }
    const { reasoning, text } = this.#texts;
    const items: Fields[] = [];
    if (reasoning) items.push({ type: 'reasoning', summary: [{ type: 'summary_text', text: reasoning }] });
    const phase = calls.length > 0 || fault ? 'commentary' : 'final_answer';
    if (text) items.push({ type: 'message', role: 'assistant', phase, content: [{ type: 'output_text', text }] });
    return { items: [...items, ...calls], ...(fault && { fault }) };
  }

  #read(isLast: boolean): void {
    while (this.#part !== 'calls') {
      const unread = this.#unread;
      const tail = isLast ? '' : (UNFINISHED_MARKER.exec(unread.slice(-LONGEST_MARKER))?.[0] ?? '');
      const certain = unread.length - tail.length;
      const match = MARKER.exec(unread);
      const marker = match && match.index < certain ? match[0] : '';
      const textEnd = match && marker ? match.index : certain;
      this.#say(this.#part, unread.slice(0, textEnd));
      this.#unread = unread.slice(textEnd + marker.length);
      if (!marker) return;
      this.#follow(this.#part, marker);
    }
  }

  #follow(part: Delta['kind'], marker: string): void {
    const isAtStart = !this.#texts.reasoning && !this.#texts.text;
    if (END_MARKERS.includes(marker)) this.#held += marker;
    else if (marker === THINK_START && isAtStart) [this.#part, this.#held] = ['reasoning', ''];
    else if (marker === THINK_END && part === 'reasoning') [this.#part, this.#held] = ['text', ''];
    else if (marker === CALL_START && part === 'text') this.#part = 'calls';
    else this.#say(part, marker);
  }

  #say(kind: Delta['kind'], piece: string): void {
    const words = piece.trimEnd();
    if (words) {
      const text = this.#texts[kind] ? this.#held + words : (this.#held + words).trimStart();
      this.#texts[kind] += text;
      this.#onDelta({ kind, text });
      this.#held = '';
    }
    this.#held += piece.slice(words.length);
  }

  /** Text between and after the calls joins the message. */
  #readCalls(): Fields[] {
    const output = this.#unread;
    const calls: Fields[] = [];
    for (let at = 0; this.#part === 'calls';) {
      const { call, end } = readCall(output, at);
      calls.push(itemOf(call, this.#tools));
      const next = output.indexOf(CALL_START, end);
      at = next + CALL_START.length;
      this.#part = 'text';
      this.#held = '\n\n';
      this.#unread = output.slice(end, next < 0 ? undefined : next).trimStart();
      this.#read(true);
      if (next >= 0) this.#part = 'calls';
    }
    return calls;
  }
}
