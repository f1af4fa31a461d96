import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import type { Delta } from './chat-format.ts';
import { isOverflow } from './context.ts';
import type { Generation } from './generate.ts';
import { isCall } from './items.ts';

const ID_PREFIXES: Record<string, string> = {
  reasoning: 'rs',
  message: 'msg',
  compaction: 'cmp',
  function_call: 'fc',
  custom_tool_call: 'ctc',
};

/** One response as the Responses API streams it. Codex follows one item at a time. */
export class Reply {
  /** The items that are done. */
  readonly output: Fields[] = [];
  readonly #response: ServerResponse;
  readonly #id = `resp_${randomUUID()}`;
  #sequence = 0;
  #open: { kind: Delta['kind']; id: string; text: string } | undefined;

  constructor(response: ServerResponse) {
    this.#response = response.writeHead(200, { 'content-type': 'text/event-stream' });
    this.#sendState('created', { status: 'in_progress' });
  }

  stream({ kind, text }: Delta): void {
    if (this.#open?.kind !== kind) this.endText('commentary');
    const open = (this.#open ??= this.#begin(kind));
    open.text += text;
    if (kind === 'text') this.#send('output_text.delta', { item_id: open.id, content_index: 0, delta: text });
    else this.#send('reasoning_summary_text.delta', { item_id: open.id, summary_index: 0, delta: text });
  }

  /** Ends what is being streamed. Whether a message is the answer is known only now. */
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

  /** An item that is of no use until it is whole. */
  add(given: Fields): void {
    const item = { ...given, id: newId(given.type), ...(isCall(given) && { call_id: `call_${randomUUID()}` }) };
    this.#send('output_item.added', { item });
    this.#done(item);
  }

  complete({ promptTokens, cachedTokens, outputTokens }: Generation): void {
    const usage = {
      input_tokens: promptTokens,
      input_tokens_details: { cached_tokens: cachedTokens },
      output_tokens: outputTokens,
      total_tokens: promptTokens + outputTokens,
    };
    this.#sendState('completed', { status: 'completed', output: this.output, usage });
    this.#response.end();
  }

  fail(error: unknown): void {
    const message = error instanceof Failure ? `${error.message} ${error.fix}` : messageOf(error);
    this.#sendState('failed', { status: 'failed', error: { code: codeOf(error), message } });
    this.#response.end();
  }

  #begin(kind: Delta['kind']): { kind: Delta['kind']; id: string; text: string } {
    const item =
      kind === 'text' ? { type: 'message', role: 'assistant', content: [] } : { type: 'reasoning', summary: [] };
    const id = newId(item.type);
    this.#send('output_item.added', { item: { ...item, id } });
    if (kind === 'reasoning') this.#send('reasoning_summary_part.added', { item_id: id, summary_index: 0 });
    return { kind, id, text: '' };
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
    const event = { type: `response.${name}`, sequence_number: this.#sequence++, ...details };
    this.#response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  }
}

/** Codex compacts before the next turn on the first code, tries again on the second, and gives up on the third. */
function codeOf(error: unknown): string {
  if (isOverflow(error)) return 'context_length_exceeded';
  return hasCode(error, 'network', 'http-502', 'http-503', 'http-504') ? 'server_error' : 'invalid_prompt';
}

function newId(type: unknown): string {
  return `${ID_PREFIXES[String(type)]}_${randomUUID()}`;
}
