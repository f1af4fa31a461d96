import type { Audio } from './audio.ts';
import { WAVEFORM_CELLS } from './formats.ts';
import { languageCode } from './languages.ts';
import { type JobOptions, type RunningEngine, shifted } from './recognition.ts';
import { energyOf, lastPause } from './speech.ts';
import type { JobResult } from './store.ts';
import { SAMPLE_RATE } from './wav.ts';

export interface Transcription {
  audio: Audio;
  options: JobOptions;
  engine: RunningEngine;
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress(share: number): void;
}

const PAUSE_SEARCH_SECONDS = 10;
/** Such as `[BLANK_AUDIO]` and `(static)`. */
const ONLY_REMARKS = /^(\[[^\]]*\]|\([^)]*\)|[^\p{L}\p{N}[(])*$/u;

export function emptyResult({ audio, options, engine }: Transcription, model: string): JobResult {
  return {
    model,
    beamWidth: engine.beamWidth,
    samplesDone: 0,
    seconds: audio.sampleCount / SAMPLE_RATE,
    language: options.language === 'auto' ? null : options.language,
    segments: [],
    waveform: Array<number>(WAVEFORM_CELLS).fill(0),
  };
}

/** Transcribes the next piece, which ends at a pause or with the audio. */
export async function transcribePiece(transcription: Transcription, before: JobResult): Promise<JobResult> {
  const { audio, options, engine, signal } = transcription;
  const from = before.samplesDone;
  const ahead = await audio.read(from, engine.pieceSeconds * SAMPLE_RATE);
  const isLast = from + ahead.length >= audio.sampleCount;
  const samples = isLast ? ahead : ahead.subarray(0, lastPause(ahead, PAUSE_SEARCH_SECONDS));
  const { language, segments } = await engine.recognize({
    samples,
    options: { ...options, language: before.language ?? 'auto' },
    signal,
    onProgress: (share) => transcription.onProgress((from + share * samples.length) / audio.sampleCount),
  });
  const spoken = segments.filter(({ text }) => !ONLY_REMARKS.test(text));
  const edge = (cell: number): number => Math.max(Math.round((cell * audio.sampleCount) / WAVEFORM_CELLS) - from, 0);
  return {
    ...before,
    samplesDone: from + samples.length,
    language: before.language ?? (spoken.length > 0 ? (languageCode(language) ?? language) : null),
    segments: [...before.segments, ...spoken.map((segment) => shifted(segment, from / SAMPLE_RATE))],
    waveform: before.waveform.map((energy, cell) => energy + energyOf(samples.subarray(edge(cell), edge(cell + 1)))),
  };
}
