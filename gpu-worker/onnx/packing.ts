import { lastPause } from '../speech.ts';
import { SAMPLE_RATE } from '../wav.ts';
import { FRAME_SAMPLES, WINDOW_FRAMES } from '../window-length.ts';

/** A stretch of samples, without the one at `to`. */
export interface Span {
  from: number;
  to: number;
}

const WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES;
const PAUSE_SEARCH_SECONDS = 4;
/** Both the gap before a word and the word last at least this long. */
const WORD_SAMPLES = SAMPLE_RATE / 5;

/** The speech of a recording, without its long pauses. */
export class PackedSpeech {
  readonly samples: Float32Array;
  /** Each stretch of the recording that is kept, and where it is in `samples`. */
  readonly #spans: (Span & { at: number })[] = [];
  /** Where `samples` has speech. */
  readonly #moments: number[] = [];

  /** `times` are the seconds at which the recording has speech, and `margin` is how many are kept around each. */
  constructor(recording: Float32Array, times: number[], margin: number) {
    const indexOf = (seconds: number): number =>
      Math.min(Math.max(Math.round(seconds * SAMPLE_RATE), 0), recording.length);
    let length = 0;
    for (const [index, time] of times.entries()) {
      if (time - (times[index - 1] ?? -Infinity) > 2 * margin)
        this.#spans.push({ from: indexOf(time - margin), to: 0, at: length });
      const span = this.#spans.at(-1)!;
      span.to = indexOf(time + margin);
      length = span.at + span.to - span.from;
      this.#moments.push(span.at + indexOf(time) - span.from);
    }
    this.samples = new Float32Array(length);
    for (const { from, to, at } of this.#spans) this.samples.set(recording.subarray(from, to), at);
  }

  /** Cuts it at pauses into windows that are nearly full. */
  windows(): Span[] {
    const [spans, { length }] = [[] as Span[], this.samples];
    for (let from = 0; from < length; from = spans.at(-1)!.to) {
      const ahead = this.samples.subarray(from, from + WINDOW_SAMPLES);
      spans.push({ from, to: from + ahead.length === length ? length : from + lastPause(ahead, PAUSE_SEARCH_SECONDS) });
    }
    return spans;
  }

  /** Whether a stretch has more speech than the end of a word that began before it. */
  hasWords({ from, to }: Span): boolean {
    const moments = this.#moments.filter((moment) => moment > from - WORD_SAMPLES && moment < to);
    const beginsWord = (moment: number, index: number): boolean =>
      moment - (moments[index - 1] ?? -Infinity) > WORD_SAMPLES && moment >= from;
    const start = Math.min(moments.find(beginsWord) ?? Infinity, from + SAMPLE_RATE);
    return moments.some((moment) => moment > start + WORD_SAMPLES);
  }

  /** Where a stretch of `samples` was in the recording, in seconds. */
  timesOf({ from, to }: Span): { start: number; end: number } {
    const inRecording = (index: number): number => {
      const span = this.#spans.findLast(({ at }) => at <= index)!;
      return span.from + index - span.at;
    };
    return { start: inRecording(from) / SAMPLE_RATE, end: (inRecording(to - 1) + 1) / SAMPLE_RATE };
  }
}
