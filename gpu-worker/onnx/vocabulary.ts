import { LANGUAGE_CODES } from '../languages.ts';
import { WINDOW_FRAMES } from '../window-length.ts';
import type { WhisperFile } from './model-file.ts';

/** A model that knows only English has one token of text less. */
const ENGLISH_ONLY_SIZE = 51_864;
/** How GPT-2 splits text before it merges bytes. */
const WORDS = /'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+/gu;
/** Whisper writes these for what is not speech, such as music, speakers' names and remarks in brackets. */
const NOT_SPOKEN =
  /^ ?(["#()*+/:;<=>@[\\\]^_`{|}~\u300c-\u300f\u2669-\u266f]|[-<>()[\]{}\u266a]{2,3}|\(["'])$|^ [-']$/u;

/** Whisper's tokens: text, then the special ones, then a timestamp for each frame. */
export class Vocabulary {
  readonly endOfText: number;
  readonly startOfTranscript: number;
  readonly firstTimestamp: number;
  readonly noSpeech: number;
  /** Those of the tokens of text that are never chosen. */
  readonly suppressed: number[];
  /** In the order of their tokens, which follow `startOfTranscript`. Empty for a model that knows only English. */
  readonly languages: string[];
  readonly #bytes: Buffer[];
  readonly #ids: Map<string, number>;

  constructor({ tokens, shape: { vocabularySize } }: WhisperFile) {
    const isEnglishOnly = vocabularySize === ENGLISH_ONLY_SIZE;
    this.endOfText = isEnglishOnly ? 50_256 : 50_257;
    this.startOfTranscript = this.endOfText + 1;
    this.firstTimestamp = vocabularySize - WINDOW_FRAMES - 1;
    this.noSpeech = this.firstTimestamp - 2;
    this.languages = isEnglishOnly ? [] : LANGUAGE_CODES.slice(0, this.firstTimestamp - 7 - this.startOfTranscript);
    this.#bytes = tokens.slice(0, this.endOfText);
    this.#ids = new Map(this.#bytes.map((bytes, id) => [bytes.toString('latin1'), id]));
    this.suppressed = this.#bytes.flatMap((bytes, id) => (NOT_SPOKEN.test(bytes.toString()) ? id : []));
  }

  /** The tokens up to the start of the transcript, with at most `limit` of a prompt before it. */
  opening(prompt: string, limit: number): number[] {
    const words = prompt.trim() ? (` ${prompt.trim()}`.match(WORDS) ?? []) : [];
    const tokens = words.flatMap((word) => this.#merge(word)).slice(-limit);
    const startOfPrompt = this.firstTimestamp - 3;
    return [...(tokens.length > 0 ? [startOfPrompt, ...tokens] : []), this.startOfTranscript];
  }

  /** The tokens that ask for a transcript in this language. */
  task(language: string): number[] {
    if (this.languages.length === 0) return [];
    // Only large-v3 tells Cantonese from Chinese.
    const index = this.languages.indexOf(this.languages.includes(language) ? language : 'zh');
    const transcribe = this.firstTimestamp - 5;
    return [this.startOfTranscript + 1 + index, transcribe];
  }

  textOf(tokens: number[]): string {
    return Buffer.concat(tokens.flatMap((token) => this.#bytes[token] ?? [])).toString();
  }

  /** Byte pair encoding. The file has no list of merges, but a token's id is its rank. */
  #merge(word: string): number[] {
    const parts = [...Buffer.from(word).toString('latin1')];
    for (;;) {
      const ranks = parts.slice(1).map((part, index) => this.#ids.get(parts[index] + part) ?? Infinity);
      const best = Math.min(...ranks);
      if (best === Infinity) return parts.flatMap((part) => this.#ids.get(part) ?? []);
      const at = ranks.indexOf(best);
      parts.splice(at, 2, parts[at]! + parts[at + 1]!);
    }
  }
}
