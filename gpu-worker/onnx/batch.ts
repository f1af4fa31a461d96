import { totalmem } from 'node:os';
import type { InferenceSession, Tensor } from 'onnxruntime-common';
import { FRAME_SAMPLES, WINDOW_FRAMES } from '../window-length.ts';
import { loadDecoder } from './decoder-graph.ts';
import { loadEncoder } from './encoder-graph.ts';
import type { WhisperFile, WhisperShape } from './model-file.ts';
import type { OnnxRuntime } from './runtime.ts';

/** A piece of a recording has about this many windows. A large model gets as many as fit its caches. */
const MOST_ROWS = 13;
const CACHE_BYTES = Math.min(2 ** 30, totalmem() / 6, (process.constrainedMemory() || Infinity) / 6);

/** Windows of audio that are decoded in step, a row for each, so that the decoder's weights are read once for all. */
export class Batch {
  readonly capacity: number;
  readonly #runtime: OnnxRuntime;
  readonly #encoder: InferenceSession;
  readonly #decoder: InferenceSession;
  readonly #shape: WhisperShape;
  /** By the decoder's names, the keys and values of the audio and of the text so far. Every batch reuses them. */
  readonly #caches: { name: string; audio: Float32Array; text: Float32Array }[];
  #rows = 0;
  #frames = 0;
  #position = 0;

  static async load(runtime: OnnxRuntime, file: WhisperFile, threads: number): Promise<Batch> {
    const encoder = await loadEncoder(runtime, file, threads);
    return new Batch(runtime, encoder, await loadDecoder(runtime, file, threads), file.shape);
  }

  private constructor(runtime: OnnxRuntime, encoder: InferenceSession, decoder: InferenceSession, shape: WhisperShape) {
    this.#runtime = runtime;
    this.#encoder = encoder;
    this.#decoder = decoder;
    this.#shape = shape;
    const rowBytes = encoder.outputNames.length * (WINDOW_FRAMES + shape.textPositions) * shape.width * 4;
    this.capacity = Math.max(Math.min(Math.floor(CACHE_BYTES / rowBytes), MOST_ROWS), 1);
    const cache = (length: number): Float32Array => new Float32Array(this.capacity * length * shape.width);
    this.#caches = encoder.outputNames.map((name) => ({
      name,
      audio: cache(WINDOW_FRAMES),
      text: cache(shape.textPositions),
    }));
  }

  /** Empties the batch, for windows of this length. */
  begin(frames: number): void {
    [this.#rows, this.#frames, this.#position] = [0, frames, 0];
  }

  /** Adds a row. Silence fills the rest of its window. */
  async encode(samples: Float32Array): Promise<void> {
    const window = new Float32Array(this.#frames * FRAME_SAMPLES);
    window.set(samples);
    const encoded = await this.#encoder.run({ samples: new this.#runtime.Tensor(window, [1, 1, window.length]) });
    for (const { name, audio } of this.#caches)
      audio.set(encoded[name]!.data as Float32Array, this.#rows * this.#frames * this.#shape.width);
    this.#rows++;
  }

  /** Forgets the tokens, and keeps the audio. */
  rewind(): void {
    this.#position = 0;
  }

  /** Appends as many tokens to each row. Gives for each row the log probabilities of the next one. */
  async append(tokens: number[][]): Promise<Float32Array[]> {
    const { heads, width, textPositions, vocabularySize } = this.#shape;
    const { Tensor } = this.#runtime;
    const [rows, count, size] = [this.#rows, tokens[0]!.length, width / heads];
    const view = (cache: Float32Array, height: number, length: number): Tensor =>
      new Tensor(cache.subarray(0, rows * heads * height * length), [rows, heads, height, length]);
    const feeds: Record<string, Tensor> = {
      tokens: new Tensor(Int32Array.from(tokens.flat()), [rows, count]),
      positions: new Tensor(BigInt64Array.from(tokens[0]!, (_, index) => BigInt(this.#position + index))),
    };
    for (const { name, audio, text } of this.#caches) {
      feeds[name] = name.startsWith('key') ? view(audio, size, this.#frames) : view(audio, this.#frames, size);
      feeds[`text${name}`] = view(text, textPositions, size);
    }
    const outputs = await this.#decoder.run(feeds);

    for (const { name, text } of this.#caches) {
      const fresh = outputs[`new${name}`]!.data as Float32Array;
      for (let row = 0, from = 0; row < rows; row++)
        for (let position = this.#position; position < this.#position + count; position++)
          for (let head = 0; head < heads; head++, from += size)
            text.set(fresh.subarray(from, from + size), ((row * heads + head) * textPositions + position) * size);
    }
    this.#position += count;
    const all = outputs.logProbabilities!.data as Float32Array;
    return tokens.map((_, row) => all.subarray(row * vocabularySize, (row + 1) * vocabularySize));
  }

  /** Removes a row. The last row takes its place. */
  drop(row: number): void {
    const last = --this.#rows;
    const move = (cache: Float32Array, length: number): unknown =>
      row === last || cache.copyWithin(row * length, last * length, (last + 1) * length);
    for (const { audio, text } of this.#caches) {
      move(audio, this.#frames * this.#shape.width);
      move(text, this.#shape.textPositions * this.#shape.width);
    }
  }
}
