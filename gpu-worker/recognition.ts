import type { Segment } from './api.ts';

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
