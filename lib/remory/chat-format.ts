import type { Fields } from '../system/fields.ts';

/** What a Responses request says to the model before its history. */
export interface Preamble {
  instructions: string;
  /** The system and developer messages that lead `input`. */
  leading: Fields[];
  tools: Fields[];
}

/** A piece of the answer, as soon as it is certain. */
export interface Delta {
  kind: 'reasoning' | 'text';
  text: string;
}

export interface Answer {
  /** Responses items without ids, in order: reasoning, message, calls. */
  items: Fields[];
  /** Why the output cannot be used, worded so that the model can correct it. `items` then holds no calls. */
  fault?: string;
}

/** Reads one generation. */
export interface OutputReader {
  push(text: string): Delta[];
  /** The deltas that were held back, and the whole. Deltas add up to the texts in `items`. */
  end(): { deltas: Delta[]; answer: Answer };
}

/** A model's own way of writing conversations. It does no input or output. */
export interface ChatFormat {
  /** The tokens that every prompt with this preamble starts with. */
  prefixOf(preamble: Preamble): number[];
  /** The tokens of Responses items that follow the prefix. Images have been replaced by text. */
  historyOf(preamble: Preamble, items: Fields[]): number[];
  /** The tokens that open the assistant's turn. */
  readonly opening: number[];
  /** Text as text: no part of it becomes a control token. */
  encodeText(text: string): number[];
  /** The prompt for `/generate` that asks about one image. */
  imagePrompt(question: string): string;
  /** Reads what the model writes after `opening`. */
  readerFor(preamble: Preamble): OutputReader;
}
