import type { ServerResponse } from 'node:http';

const KEEP_ALIVE_MS = 5000;

/** Server-sent events. The status goes out with the first of them, so an early failure still gets its own. */
export class EventStream {
  readonly #response: ServerResponse;
  readonly #headers: () => Headers;
  readonly #keepAlive = setInterval(() => this.#write(': working\n\n'), KEEP_ALIVE_MS);

  constructor(response: ServerResponse, headers: () => Headers) {
    this.#response = response;
    this.#headers = headers;
  }

  get isOpen(): boolean {
    return this.#response.headersSent;
  }

  send(data: object): void {
    // Some readers split lines as Python's `splitlines` does.
    const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    this.#write(`data: ${JSON.stringify(data).replaceAll(/[\u0085\u2028\u2029]/g, escaped)}\n\n`);
  }

  /** Tells the client that nothing is missing. */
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
