import type { ServerResponse } from 'node:http';
import { unicodeEscape } from '../system/printable.ts';

const KEEP_ALIVE_MS = 5000;

/**
 * Writes server-sent events. The status and `headers()` go out with the first write, so an early failure can still
 * answer with a status of its own. Comments keep a silent stream alive until `close`.
 */
export class EventStream {
  readonly #response: ServerResponse;
  /** The type is not `Headers`, because making one loads all of `fetch`, which takes a twentieth of a turn. */
  readonly #headers: () => Iterable<[string, string]>;
  readonly #keepAlive = setInterval(() => this.#write(': working\n\n'), KEEP_ALIVE_MS).unref();

  constructor(response: ServerResponse, headers = (): Iterable<[string, string]> => []) {
    this.#response = response;
    this.#headers = headers;
  }

  get isOpen(): boolean {
    return this.#response.headersSent;
  }

  send(data: object, eventName?: string): void {
    // Some clients split lines as Python's `splitlines` does, which also ends a line at these three characters.
    const json = JSON.stringify(data).replaceAll(/[\u0085\u2028\u2029]/g, unicodeEscape);
    this.#write(`${eventName ? `event: ${eventName}\n` : ''}data: ${json}\n\n`);
  }

  /** Sends the mark by which a Chat Completions client knows that nothing is missing. */
  complete(): void {
    this.#write('data: [DONE]\n\n');
  }

  close(): void {
    clearInterval(this.#keepAlive);
    if (this.isOpen) this.#response.end();
  }

  #write(text: string): void {
    if (!this.isOpen) {
      const unbuffered = { 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
      const type = 'text/event-stream; charset=utf-8';
      this.#response.writeHead(200, { ...Object.fromEntries(this.#headers()), ...unbuffered, 'content-type': type });
    }
    this.#response.write(text);
  }
}
