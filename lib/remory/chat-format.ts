import type { Delta } from '../providers/response-writer.ts';
import type { Fields } from '../system/fields.ts';
import type { Reader } from './format/reader.ts';

/** What a Responses request says to the model before its history. */
export interface Preamble {
  instructions: string;
  /** The system and developer messages that lead `input`. */
  leading: Fields[];
  tools: Fields[];
}

/** How a model writes conversations. A format does no input or output. */
export interface ChatFormat {
  /** The tokens that every prompt with this preamble starts with. */
  prefixOf(preamble: Preamble): number[];
  /** The tokens of Responses items that follow the prefix. Images have been replaced by text. */
  historyOf(items: Fields[]): number[];
  /** The tokens that open the assistant's turn. */
  readonly opening: number[];
  /** Encodes plain text, no part of which becomes a control token. */
  encodeText(text: string): number[];
  /** The prompt for `/generate` that asks about one image. */
  imagePrompt(question: string): string;
  /** Reads what the model writes after `opening`. */
  readerFor(preamble: Preamble, onDelta: (delta: Delta) => void): Reader;
}
