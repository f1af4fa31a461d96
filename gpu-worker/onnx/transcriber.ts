import { closeSync, openSync } from 'node:fs';
import type { EngineAnswer, EngineRequest, EngineSettings, HeardSegment } from '../recognition.ts';
import { BUILT_IN_MARGIN_SECONDS, speechTimes } from '../speech.ts';
import { SAMPLE_RATE } from '../wav.ts';
import { FRAME_SAMPLES } from '../window-length.ts';
import { afterAttempt, type Attempt, judge, type Window, windowOver } from './attempts.ts';
import { Batch } from './batch.ts';
import { decode, detectLanguage } from './decode.ts';
import { readSilero, readWhisper } from './model-file.ts';
import { PackedSpeech } from './packing.ts';
import { loadRuntime } from './runtime.ts';
import { loadSilero, type VoiceDetector } from './silero.ts';
import { Vocabulary } from './vocabulary.ts';

/** With a margin of 30 ms, telephone speech had three times the word errors. */
const SILERO_MARGIN_SECONDS = 0.4;

/** Whisper on ONNX Runtime. It packs the speech of a recording into windows, and decodes those in batches. */
export class Transcriber {
  readonly #batch: Batch;
  readonly #vocabulary: Vocabulary;
  readonly #silero: VoiceDetector | undefined;

  static async load({ onnxRuntime = '', model, vadModel }: EngineSettings, threads: number): Promise<Transcriber> {
    const runtime = loadRuntime(onnxRuntime);
    const silero = vadModel
      ? await reading(vadModel, (file) => loadSilero(runtime, readSilero(file), threads))
      : undefined;
    return reading(model, async (file) => {
      const whisper = readWhisper(file);
      return new Transcriber(await Batch.load(runtime, whisper, threads), new Vocabulary(whisper), silero);
    });
  }

  private constructor(batch: Batch, vocabulary: Vocabulary, silero: VoiceDetector | undefined) {
    this.#batch = batch;
    this.#vocabulary = vocabulary;
    this.#silero = silero;
  }

  async findSpeech(samples: Int16Array): Promise<number[]> {
    return this.#silero ? this.#silero(toFloats(samples)) : speechTimes(samples);
  }

  async recognize({ samples, options, signal, onProgress }: EngineRequest): Promise<EngineAnswer> {
    const margin = this.#silero ? SILERO_MARGIN_SECONDS : BUILT_IN_MARGIN_SECONDS;
    const speech = new PackedSpeech(toFloats(samples), await this.findSpeech(samples), margin);
    const [batch, vocabulary] = [this.#batch, this.#vocabulary];
    const decoding = { batch, vocabulary, language: options.language, prompt: options.prompt, signal };
    const segments: HeardSegment[] = [];
    const pending = speech.windows().map((span) => windowOver(span, options.temperature));
    let encodedSamples = 0;
    while (pending.length > 0) {
      const { windows, frames } = takeBatch(pending, batch.capacity);
      batch.begin(frames);
      for (const { from, to } of windows) {
        signal.throwIfAborted();
        await batch.encode(speech.samples.subarray(from, to));
        onProgress(Math.min((encodedSamples += to - from) / speech.samples.length, 1));
      }
      if (decoding.language === 'auto') decoding.language = await detectLanguage(decoding, windows.length);
      const rows = windows.map(({ from, to, temperature }) => ({
        temperature,
        goesOnAfter: (frame: number) => speech.hasWords({ from: from + frame * FRAME_SAMPLES, to }),
      }));
      const drafts = await decode(decoding, rows, frames);
      for (const [row, window] of windows.entries()) {
        const next = afterAttempt(window, judge(drafts[row]!, window, vocabulary));
        if ('frames' in next) {
          pending.push(next);
          continue;
        }
        segments.push(...inRecording(next, window, speech));
        // Speech is left over where a draft was cut off.
        const rest = { from: next.segments.at(-1)?.to ?? window.to, to: window.to };
        if (rest.from - window.from >= SAMPLE_RATE && speech.hasWords(rest))
          pending.push(windowOver(rest, options.temperature));
      }
    }
    return { language: decoding.language, segments: segments.sort((a, b) => a.start - b.start) };
  }
}

/** The windows of a batch have one length. The longest go first, since they leave shorter ones behind. */
function takeBatch(pending: Window[], capacity: number): { windows: Window[]; frames: number } {
  const { frames } = pending.sort((a, b) => b.frames - a.frames)[0]!;
  const alike = pending.filter((window) => window.frames === frames).length;
  return { windows: pending.splice(0, Math.min(alike, capacity)), frames };
}

function inRecording({ segments }: Attempt, window: Window, speech: PackedSpeech): HeardSegment[] {
  const seek = speech.timesOf(window).start * 100;
  return segments.map(({ text, details, ...span }) => ({
    ...speech.timesOf(span),
    text,
    details: { seek, ...details },
  }));
}

function toFloats(samples: Int16Array): Float32Array {
  const floats = new Float32Array(samples.length);
  for (let at = 0; at < samples.length; at++) floats[at] = samples[at]! / 2 ** 15;
  return floats;
}

async function reading<Result>(file: string, use: (descriptor: number) => Promise<Result>): Promise<Result> {
  const descriptor = openSync(file, 'r');
  try {
    return await use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
