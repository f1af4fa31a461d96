import { Tokenizer } from '@huggingface/tokenizers';
import { objectsOf } from '../../system/fields.ts';
import type { TokenizerFiles } from './files.ts';
import { TokenMemo } from './memo.ts';
import { anyOf } from './patterns.ts';
import { Shield } from './shield.ts';

const MEMO_TOKENS = 4_000_000;
/** `<think>` and `<tool_call>` steer the model, though they are not marked special. */
const TAG = /^[<[].+[>\]]$/;

/** A tokenizer that keeps control tokens apart from text. */
export class Vocabulary {
  readonly shield: Shield;
  readonly #plain: Tokenizer;
  readonly #controls: Map<string, number>;
  readonly #control: RegExp;
  readonly #memo = new TokenMemo(MEMO_TOKENS);

  constructor({ tokenizer, settings }: TokenizerFiles) {
    const added = objectsOf(tokenizer.added_tokens);
    const controls = added.filter(({ special, content }) => special || TAG.test(String(content)));
    if (controls.length === 0) throw new Error('it has no control tokens, so it is not that of a chat model.');
    this.#controls = new Map(controls.map(({ content, id }) => [String(content), Number(id)]));
    this.#control = new RegExp(`(${anyOf(this.#controls.keys())})`, 'g');
    const words = added.filter(({ content }) => !this.#controls.has(String(content)));
    this.#plain = new Tokenizer({ ...tokenizer, added_tokens: words }, settings);
    this.shield = new Shield([...this.#controls.keys()]);
  }

  encodeText(text: string): number[] {
    return this.#plain.encode(text, { add_special_tokens: false }).ids;
  }

  /** Encodes a template's output, in which all but the template's own text is shielded. */
  encodePrompt(prompt: string): number[] {
    const ids: number[] = [];
    for (const piece of prompt.split(this.#control)) {
      const control = this.#controls.get(piece);
      if (control !== undefined) ids.push(control);
      else if (piece) for (const id of this.#encodePiece(piece)) ids.push(id);
    }
    return ids;
  }

  startsWithControl(prompt: string): boolean {
    return prompt.search(this.#control) === 0;
  }

  /** For text that the service tokenizes itself: a zero-width space breaks each control token. */
  defuse(text: string): string {
    return text.replaceAll(this.#control, (token) => `${token.slice(0, 1)}\u200b${token.slice(1)}`);
  }

  #encodePiece(piece: string): Uint32Array {
    return this.#memo.get(piece, () => this.encodeText(this.shield.reveal(piece)));
  }
}
