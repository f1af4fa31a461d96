import { hash } from 'node:crypto';

/** What an entry costs besides its tokens, counted in tokens. */
const ENTRY_COST = 32;

/** Remembers the tokens of recent texts, up to about `limit` tokens in all. */
export class TokenMemo {
  readonly #limit: number;
  #recent = new Map<string, Uint32Array>();
  #older = new Map<string, Uint32Array>();
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get(text: string, encode: () => number[]): Uint32Array {
    // The key is a digest, because a slice of a prompt would keep the whole prompt in memory.
    const key = hash('sha256', text, 'base64');
    const recent = this.#recent.get(key);
    if (recent) return recent;
    const ids = this.#older.get(key) ?? Uint32Array.from(encode());
    if (this.#size > this.#limit / 2) [this.#older, this.#recent, this.#size] = [this.#recent, new Map(), 0];
    this.#recent.set(key, ids);
    this.#size += ids.length + ENTRY_COST;
    return ids;
  }
}
