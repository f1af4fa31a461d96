import { Failure } from '../lib/system/errors.ts';
import type { Health, Segment } from './api.ts';
import { SAMPLE_RATE } from './wav.ts';

export interface EngineSettings {
  /** The folder whose `node_modules` has ONNX Runtime. Without one, the engine is whisper.cpp. */
  onnxRuntime?: string;
  /** Whether whisper.cpp keeps the model loaded, behind a port that only a container keeps from other users. */
  isResident: boolean;
  model: string;
  vadModel?: string;
  mayUseGpu: boolean;
  /** A private folder, since `whisper-server` serves the files below it. */
  workingFolder: string;
}

export interface JobOptions {
  /** A code, or `auto`. */
  language: string;
  prompt: string;
  temperature: number;
}

export interface EngineRequest {
  samples: Int16Array;
  options: JobOptions;
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress: (share: number) => void;
}

/** What OpenAI's API tells of a segment, by its names. */
export interface SegmentDetails {
  /** Where its window begins, in hundredths of a second. */
  seek: number;
  tokens: number[];
  temperature: number;
  avg_logprob: number;
  compression_ratio: number;
  no_speech_prob: number;
}

export interface HeardSegment extends Segment {
  /** 0.1.0 did not store them. */
  details?: SegmentDetails;
}

export interface EngineAnswer {
  /** A name such as `english`, or a code. */
  language: string;
  segments: HeardSegment[];
}

/** An engine that has started. Its methods fail with `engine-crashed` if it dies or hangs. */
export interface RunningEngine {
  readonly name: NonNullable<Health['engine']>;
  /** The GPU that the engine reports using. */
  readonly gpu: string | undefined;
  readonly beamWidth: number;
  /** Long audio is cut at a pause into pieces no longer than this. A crash loses the work on one piece. */
  readonly pieceSeconds: number;
  readonly exited: Promise<number>;
  /** The moments, in seconds, at which there is speech. */
  findSpeech(samples: Int16Array): Promise<number[]>;
  recognize(request: EngineRequest): Promise<EngineAnswer>;
}

/** The limit is far above what the largest model needs on a small CPU. */
export function timeLimitMs(samples: Int16Array): number {
  return (300 + (30 * samples.length) / SAMPLE_RATE) * 1000;
}

export function engineCrash(name: string, problem: string, status: number, log: string): Failure {
  const lastLines = log.trimEnd().split('\n').slice(-3).join('; ');
  return new Failure('engine-crashed', `${name} failed (${problem}; status ${status}). It last said: ${lastLines}`, {
    fix: "See the worker's log. If memory ran out, use a smaller model.",
  });
}

/** Moves a segment from the start of a piece to the start of the recording. */
export function shifted({ start, end, text, details }: HeardSegment, seconds: number): HeardSegment {
  const shift = (time: number): number => Math.round((time + seconds) * 1000) / 1000;
  const seek = Math.round((details?.seek ?? 0) + seconds * 100);
  return { start: shift(start), end: shift(end), text, details: details && { ...details, seek } };
}
