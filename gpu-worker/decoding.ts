import { availableParallelism } from 'node:os';
import type { EngineSettings } from './recognition.ts';
import { SAMPLE_RATE } from './wav.ts';

export interface Clip {
  isOnGpu: boolean;
  seconds: number;
  /** A code such as `en`, or `auto`. */
  language: string;
}

/** Long audio is cut at a pause into pieces no longer than this. A crash loses the work on one piece. */
export const PIECE_SECONDS = 120;

const MOST_THREADS = 8;
const FRAMES_PER_SECOND = 50;
const WINDOW_FRAMES = 1500;
const WHOLE_WINDOW = 0;
/** Whisper repeats itself unless some silence follows the speech. */
const MARGIN_SECONDS = 2.5;
/** Flash attention rounds up to a multiple of this, and would read what an earlier clip left in the gap. */
const FRAME_STEP = 256;
/** The engine detects the language in as many frames as the previous clip had, so no clip may have fewer than this. */
const FEWEST_FRAMES = 512;

/** What both `whisper-server` and `whisper-cli` are started with. */
export function engineOptions({ model, mayUseGpu }: EngineSettings): { args: string[]; env: NodeJS.ProcessEnv } {
  const threads = String(Math.min(availableParallelism(), MOST_THREADS));
  const args = ['--threads', threads, '--model', model, '--print-progress', ...(mayUseGpu ? [] : ['--no-gpu'])];
  // Voice detection takes four threads whatever it is told, which on fewer cores makes it many times slower.
  return { args, env: { ...process.env, OMP_THREAD_LIMIT: threads } };
}

/** The limit is far above what the largest model needs on a small CPU. */
export function timeLimitMs(samples: Int16Array): number {
  return (300 + (30 * samples.length) / SAMPLE_RATE) * 1000;
}

/** How a clip is decoded. The keys are always the same, since the engine can carry a request's fields into the next. */
export function decodingFields({ isOnGpu, seconds, language }: Clip): Record<string, string> & { beam_size: string } {
  return {
    language,
    beam_size: isOnGpu ? '5' : '1',
    best_of: isOnGpu ? '5' : '2',
    temperature: '0',
    temperature_inc: '0.2',
    // Prompted with its own words, Whisper makes twice the errors on long audio.
    max_context: '0',
    // A GPU encodes a whole window quickly, and large-v3 has not been checked with less.
    audio_ctx: String(isOnGpu ? WHOLE_WINDOW : framesFor(seconds)),
    // The engine's own 30 ms and 100 ms cut words from telephone speech.
    vad_speech_pad_ms: '400',
    vad_min_silence_duration_ms: '2000',
  };
}

/** The encoder works on a whole window of 30 s unless it is given fewer frames. */
function framesFor(seconds: number): number {
  const frames = Math.ceil(((seconds + MARGIN_SECONDS) * FRAMES_PER_SECOND) / FRAME_STEP) * FRAME_STEP;
  return frames < WINDOW_FRAMES ? Math.max(frames, FEWEST_FRAMES) : WHOLE_WINDOW;
}
