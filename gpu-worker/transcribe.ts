import type { Segment } from './api.ts';
import type { Audio } from './audio.ts';
import { decodingFields, PIECE_SECONDS } from './decoding.ts';
import { spokenText, WAVEFORM_CELLS } from './formats.ts';
import { languageCode } from './languages.ts';
import type { EngineAnswer, RunningEngine } from './recognition.ts';
import { energyOf, lastPause, speechTimes } from './speech.ts';
import type { JobOptions, JobResult } from './store.ts';
import { SAMPLE_RATE } from './wav.ts';

export interface Transcription {
  audio: Audio;
  options: JobOptions;
  engine: RunningEngine;
  /** Whether the engine finds the speech itself. */
  hasVad: boolean;
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress(share: number): void;
}

const MARGIN_SECONDS = 1.5;
const MOST_PROMPT_TOKENS = 224;
/** Such as `[BLANK_AUDIO]` and `(static)`. */
const ONLY_REMARKS = /^(\[[^\]]*\]|\([^)]*\)|[^\p{L}\p{N}[(])*$/u;

export function emptyResult({ audio, options, engine }: Transcription, model: string): JobResult {
  const seconds = audio.sampleCount / SAMPLE_RATE;
  const { beam_size } = decodingFields({ isOnGpu: engine.gpu !== undefined, seconds, language: options.language });
  return {
    model,
    beamWidth: Number(beam_size),
    samplesDone: 0,
    seconds,
    language: options.language === 'auto' ? null : options.language,
    segments: [],
    waveform: Array<number>(WAVEFORM_CELLS).fill(0),
  };
}

/** Transcribes the next piece, which ends at a pause or with the audio. */
export async function transcribePiece(transcription: Transcription, before: JobResult): Promise<JobResult> {
  const { audio } = transcription;
  const from = before.samplesDone;
  const ahead = await audio.read(from, PIECE_SECONDS * SAMPLE_RATE);
  const piece = from + ahead.length < audio.sampleCount ? ahead.subarray(0, lastPause(ahead)) : ahead;
  const { language, segments } = await transcribeSpeech(transcription, piece, before);
  const edge = (cell: number): number => Math.max(Math.round((cell * audio.sampleCount) / WAVEFORM_CELLS) - from, 0);
  return {
    ...before,
    samplesDone: from + piece.length,
    language: before.language ?? (segments.length > 0 ? language : null),
    segments: [...before.segments, ...segments.map((segment) => shifted(segment, from / SAMPLE_RATE))],
    waveform: before.waveform.map((energy, cell) => energy + energyOf(piece.subarray(edge(cell), edge(cell + 1)))),
  };
}

/** Whisper invents words for silence and static, so those are cut off, and segments far from speech are dropped. */
async function transcribeSpeech(
  { audio, options, engine, hasVad, signal, onProgress }: Transcription,
  piece: Int16Array,
  before: JobResult,
): Promise<Pick<JobResult, 'language' | 'segments'>> {
  const times = hasVad ? undefined : speechTimes(piece);
  if (times?.length === 0) return { language: null, segments: [] };
  const first = Math.round(Math.max((times?.[0] ?? 0) - MARGIN_SECONDS, 0) * SAMPLE_RATE);
  const samples = piece.subarray(first, ((times?.at(-1) ?? Infinity) + MARGIN_SECONDS) * SAMPLE_RATE);
  const seconds = samples.length / SAMPLE_RATE;
  const fields = decodingFields({ isOnGpu: engine.gpu !== undefined, seconds, language: before.language ?? 'auto' });
  const recognize = (change = {}): Promise<EngineAnswer> =>
    engine.recognize({
      samples,
      fields: {
        ...fields,
        temperature: String(options.temperature),
        prompt: options.prompt,
        ...(options.prompt && { max_context: String(MOST_PROMPT_TOKENS) }),
        ...change,
      },
      signal,
      onProgress: (share) => onProgress((before.samplesDone + first + share * samples.length) / audio.sampleCount),
    });
  let answer = await recognize();
  // With a shortened window Whisper sometimes says a phrase twice. The full one tells whether the speaker did.
  if (Number(fields.audio_ctx) > 0 && hasRepeat(answer.segments ?? [])) answer = await recognize({ audio_ctx: '0' });
  const isNearSpeech = ({ start, end }: Segment): boolean =>
    times?.some((time) => time > start - MARGIN_SECONDS && time < end + MARGIN_SECONDS) ?? true;
  const segments = (answer.segments ?? [])
    .map(({ start, end, text }) => ({ start: Math.min(start, seconds), end: Math.min(end, seconds), text }))
    .map((segment) => shifted(segment, first / SAMPLE_RATE))
    .filter((segment) => !ONLY_REMARKS.test(segment.text) && isNearSpeech(segment));
  return { language: languageCode(answer.language) ?? answer.language, segments };
}

/** Whether a phrase is said twice in a row. */
export function hasRepeat(segments: Segment[]): boolean {
  return /(.{8,})\1/u.test(
    spokenText(segments)
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N}]/gu, ''),
  );
}

function shifted({ start, end, text }: Segment, seconds: number): Segment {
  const shift = (time: number): number => Math.round((time + seconds) * 1000) / 1000;
  return { start: shift(start), end: shift(end), text };
}
