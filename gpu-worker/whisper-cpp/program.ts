import { availableParallelism } from 'node:os';
import type { Segment } from '../api.ts';
import type { EngineSettings, SegmentDetails } from '../recognition.ts';

export interface ProgramRequest {
  samples: Int16Array;
  fields: Record<string, string>;
  signal?: AbortSignal;
  onProgress?: (share: number) => void;
}

export interface ProgramAnswer {
  language: string;
  segments?: (Segment & Partial<SegmentDetails>)[];
}

/** `whisper-server` or `whisper-cli`. */
export interface Program {
  readonly gpu: string | undefined;
  readonly exited: Promise<number>;
  recognize(request: ProgramRequest): Promise<ProgramAnswer>;
}

const MOST_THREADS = 8;

/** What both programs are started with. */
export function engineOptions({ model, mayUseGpu }: EngineSettings): { args: string[]; env: NodeJS.ProcessEnv } {
  const threads = String(Math.min(availableParallelism(), MOST_THREADS));
  const args = ['--threads', threads, '--model', model, '--print-progress', ...(mayUseGpu ? [] : ['--no-gpu'])];
  // Voice detection takes four threads whatever it is told, which on fewer cores makes it many times slower.
  return { args, env: { ...process.env, OMP_THREAD_LIMIT: threads } };
}
