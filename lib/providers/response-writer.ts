import { randomUUID } from 'node:crypto';
import type { Fields } from '../system/fields.ts';
import { isCall } from './items.ts';

/** A piece of the model's reasoning or of its message. */
export interface Delta {
  kind: 'reasoning' | 'text';
  text: string;
}

export interface TokenCounts {
  promptTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

export type ResponsesEvent = Fields & { type: string };

/** Codex compacts after `context_length_exceeded`, retries after `server_error`, and gives up on `invalid_prompt`. */
export type ResponsesErrorCode = 'context_length_exceeded' | 'server_error' | 'invalid_prompt';

const ID_PREFIXES: Record<string, string> = {
  reasoning: 'rs',
  message: 'msg',
  compaction: 'cmp',
  function_call: 'fc',
  custom_tool_call: 'ctc',
};

/** Turns a model's output into the events of one streamed response. Codex follows one item at a time. */
export class ResponseWriter {
  /** The items that are done. */
  readonly output: Fields[] = [];
  readonly #emit: (event: ResponsesEvent) => void;
  readonly #id = `resp_${randomUUID()}`;
  #sequence = 0;
  #open: (Delta & { id: string }) | undefined;

  constructor(emit: (event: ResponsesEvent) => void) {
    this.#emit = emit;
    this.#sendState('created', { status: 'in_progress' });
  }

  stream({ kind, text }: Delta): void {
    if (this.#open?.kind !== kind) this.endText('commentary');
    const open = (this.#open ??= this.#begin(kind));
    open.text += text;
    if (kind === 'text') this.#sendText(open.id, text);
    else this.#send('reasoning_summary_text.delta', { item_id: open.id, summary_index: 0, delta: text });
  }

  /** Ends the item that is being streamed. Only now is it known whether a message is the final answer. */
  endText(phase: 'commentary' | 'final_answer'): void {
    if (!this.#open) return;
    const { kind, id, text } = this.#open;
    this.#open = undefined;
    if (kind === 'text') {
      return this.#done({ type: 'message', id, role: 'assistant', phase, content: [{ type: 'output_text', text }] });
    }
    this.#send('reasoning_summary_text.done', { item_id: id, summary_index: 0, text });
    this.#done({ type: 'reasoning', id, summary: [{ type: 'summary_text', text }] });
  }

  /** Sends an item that is known whole. A message comes with the `pieces` in which its text is streamed first. */
  add(given: Fields, pieces?: string[]): void {
    const item = { id: newId(given.type), ...(isCall(given) && { call_id: `call_${randomUUID()}` }), ...given };
    this.#send('output_item.added', { item: pieces ? { ...item, content: [] } : item });
    for (const piece of pieces ?? []) this.#sendText(item.id, piece);
    this.#done(item);
  }

  complete(counts: TokenCounts): void {
    this.#sendState('completed', { status: 'completed', output: this.output, usage: responsesUsageOf(counts) });
  }

  fail(code: ResponsesErrorCode, message: string): void {
    this.#sendState('failed', { status: 'failed', error: { code, message } });
  }

  #begin(kind: Delta['kind']): Delta & { id: string } {
    const item =
      kind === 'text' ? { type: 'message', role: 'assistant', content: [] } : { type: 'reasoning', summary: [] };
    const id = newId(item.type);
    this.#send('output_item.added', { item: { ...item, id } });
    if (kind === 'reasoning') this.#send('reasoning_summary_part.added', { item_id: id, summary_index: 0 });
    return { kind, id, text: '' };
  }

  #sendText(id: string, delta: string): void {
    this.#send('output_text.delta', { item_id: id, content_index: 0, delta });
  }

  #done(item: Fields): void {
    this.#send('output_item.done', { item });
    this.output.push(item);
  }

  #sendState(stage: string, details: Fields): void {
    this.#write(stage, { response: { id: this.#id, object: 'response', ...details } });
  }

  #send(name: string, details: Fields): void {
    this.#write(name, { output_index: this.output.length, ...details });
  }

  #write(name: string, details: Fields): void {
    this.#emit({ type: `response.${name}`, sequence_number: this.#sequence++, ...details });
  }
}

export function responsesUsageOf({ promptTokens, cachedTokens, outputTokens }: TokenCounts): Fields {
  return {
    input_tokens: promptTokens,
    input_tokens_details: { cached_tokens: cachedTokens },
    output_tokens: outputTokens,
    total_tokens: promptTokens + outputTokens,
  };
}

function newId(type: unknown): string {
  return `${ID_PREFIXES[String(type)] ?? 'item'}_${randomUUID()}`;
}
