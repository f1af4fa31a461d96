import type { FailureCode } from '../lib/system/failure-codes.ts';

/**
 * What the transcription worker and its clients agree on. This file imports no code, so it is cheap to load.
 * docs/transcription-api.md describes the routes and the worker's command line.
 */

export const DEFAULT_PORT = 8765;

export const LIMITS = {
  uploadBytes: 2 * 2 ** 30,
  audioSeconds: 12 * 3600,
  /** Of a recording's other audio tracks, only the default one is heard. */
  audioTracks: 8,
  unfinishedJobs: 1000,
  promptCharacters: 1000,
  /** A longer `wait` is cut to this. */
  waitSeconds: 60,
  /** An ended job is kept this long, while it is among the newest `keptJobs`. */
  keptDays: 7,
  keptJobs: 10_000,
} as const;

export const JOB_ID = /^[A-Za-z0-9][\w.-]{0,99}$/;

export const FORMATS = ['text', 'json', 'srt', 'vtt', 'report'] as const;
export type Format = (typeof FORMATS)[number];

export type State = 'queued' | 'processing' | 'completed' | 'failed' | 'cancelled';

export function hasEnded(state: State): boolean {
  return state !== 'queued' && state !== 'processing';
}

export interface ListeningEvent {
  event: 'listening';
  host: string;
  port: number;
}

export interface Submitted {
  success: true;
  job_id: string;
  status: State;
  message: string;
}

export interface JobStatus {
  success: true;
  job_id: string;
  status: State;
  /** ISO 8601, as is `completed`. */
  created: string;
  file: string;
  /** For people, such as `42% of 600 s`. */
  progress?: string;
  percent?: number;
  completed?: string;
  /** `error`, `code` and `fix` are as in a refusal. */
  error?: string;
  code?: FailureCode;
  fix?: string;
  /** The first 200 characters, then `...`. */
  transcript_preview?: string;
}

export interface Health {
  status: 'ok';
  /** False while the model loads. */
  model_loaded: boolean;
  model_name: string;
  /** Null until the model has loaded. */
  engine: 'ONNX Runtime' | 'whisper.cpp' | null;
  /** Whether the engine reports that it computes on a GPU. */
  gpu_available: boolean;
  /** `CPU`, or the engine's name for the GPU, such as `CUDA0 (NVIDIA H100)`. Null until the model has loaded. */
  device: string | null;
  /** `silero` with `--vad-model`. */
  voice_detection: 'silero' | 'built-in';
  queue: Record<State | 'total', number>;
  uptime: 'running';
}

export interface Segment {
  /** In seconds, as is `end`. */
  start: number;
  end: number;
  text: string;
}

/** The `json` format. */
export interface Transcript {
  text: string;
  /** A code such as `en`. Null if none was given and there is no speech. */
  language: string | null;
  /** The audio's length in seconds. */
  duration: number;
  model: string;
  segments: Segment[];
}

/** The body of every error, except on OpenAI's route, which has OpenAI's shape. */
export interface WorkerRefusal {
  error: string;
  code: FailureCode;
  fix: string;
  /** Set by `/download` for a job that has not completed. */
  status?: State;
}
