import { SAMPLE_RATE } from '../../../gpu-worker/wav.ts';

export const BYTES_PER_SECOND = SAMPLE_RATE * 2;
const FRAME_BYTES = BYTES_PER_SECOND / 50;
const SILENCE = Buffer.alloc(FRAME_BYTES);
/** A pause this long ends a recording. A shorter one keeps a call and its answer together. */
const PAUSE_BYTES = 2 * BYTES_PER_SECOND;
/** Less sound than this is a click. */
const SHORTEST_BYTES = BYTES_PER_SECOND / 5;

export interface Transmission {
  startedAt: number;
  samples: Buffer;
}

/** Cuts one channel's samples into transmissions. A closed squelch gives exact zeros. */
export class Cutter {
  /** The silence since the last sound, or since the start. */
  quietBytes = 0;
  hasReachedLimit = false;
  readonly #limitBytes: number;
  readonly #keep: (transmission: Transmission) => void;
  #rest = Buffer.alloc(0);
  #frames: Buffer[] = [];
  #soundBytes = 0;
  #startedAt = 0;
  #isContinuation = false;

  constructor(limitSeconds: number, keep: (transmission: Transmission) => void) {
    this.#limitBytes = limitSeconds * BYTES_PER_SECOND;
    this.#keep = keep;
  }

  get isOpen(): boolean {
    return this.#frames.length > 0;
  }

  push(chunk: Buffer): void {
    let data = Buffer.concat([this.#rest, chunk]);
    for (; data.length >= FRAME_BYTES; data = data.subarray(FRAME_BYTES)) this.#add(data.subarray(0, FRAME_BYTES));
    this.#rest = data;
  }

  /** Ends the transmission under way. */
  cut(): void {
    const frames = this.#frames.splice(0);
    if (this.#soundBytes >= (this.#isContinuation ? 1 : SHORTEST_BYTES)) {
      const samples = Buffer.concat(frames, frames.length * FRAME_BYTES - this.quietBytes);
      this.#keep({ startedAt: this.#startedAt, samples });
    }
    this.#soundBytes = 0;
  }

  #add(frame: Buffer): void {
    const isQuiet = frame.equals(SILENCE);
    this.quietBytes = isQuiet ? this.quietBytes + FRAME_BYTES : 0;
    if (!this.isOpen && isQuiet) return void (this.#isContinuation = false);
    if (!this.isOpen) this.#startedAt = Date.now();
    if (!isQuiet) this.#soundBytes += FRAME_BYTES;
    const isFull = this.#frames.push(frame) * FRAME_BYTES >= this.#limitBytes;
    if (!isFull && this.quietBytes < PAUSE_BYTES) return;
    this.cut();
    this.#isContinuation = isFull;
    this.hasReachedLimit ||= isFull;
  }
}
