import type { Segment } from './api.ts';
import { decodingFields } from './decoding.ts';
import { SAMPLE_RATE } from './wav.ts';

export interface EngineSettings {
  /** `whisper-server` if the engine is resident, and otherwise `whisper-cli`. */
  program: string;
  /** Whether the model stays loaded, behind a port that only a container keeps from other users. */
  isResident: boolean;
  model: string;
  vadModel?: string;
  mayUseGpu: boolean;
  /** A private folder, since `whisper-server` serves the files below it. */
  workingFolder: string;
}

export interface EngineRequest {
  samples: Int16Array;
  fields: Record<string, string>;
  signal?: AbortSignal;
  /** From 0 to 1. */
  onProgress?: (share: number) => void;
}

export interface EngineAnswer {
  /** A name such as `english`, or a code. */
  language: string;
  segments?: Segment[];
}

/** An engine that has started. */
export interface RunningEngine {
  /** The GPU that the engine reports using. */
  readonly gpu: string | undefined;
  readonly exited: Promise<number>;
  /** Fails with `engine-crashed` if the engine dies or hangs. */
  recognize(request: EngineRequest): Promise<EngineAnswer>;
}

/** The limit is far above what the largest model needs on a small CPU. */
export function timeLimitMs(samples: Int16Array): number {
  return (300 + (30 * samples.length) / SAMPLE_RATE) * 1000;
}

/** Runs the model once. That exposes a GPU that cannot run it, and spares the first job the setting up. */
export async function warmUp(engine: RunningEngine): Promise<void> {
  const fields = decodingFields({ isOnGpu: engine.gpu !== undefined, seconds: 1, language: 'en' });
  const quick = { vad: 'false', beam_size: '1', best_of: '1', temperature_inc: '0' };
  await engine.recognize({ samples: new Int16Array(SAMPLE_RATE), fields: { ...fields, ...quick } });
}
