import type { WhisperModel } from './model-files.ts';
import type { WorkerRecord } from './record.ts';

/** `gpu-recompiled` is the GPU, with whisper.cpp's part for the CPU compiled anew for this machine. */
export type Device = 'cpu' | 'gpu' | 'gpu-recompiled';

/** What runs a worker: a container engine, or this machine. */
export interface Backend {
  identity: Pick<WorkerRecord, 'runtime' | 'address'>;
  /** Why no GPU can be used, as far as that can be told before anything large is fetched. */
  whyNoGpu(): Promise<string | undefined>;
  prepare(device: Device): Promise<PreparedBackend>;
}

/** The models that a backend's worker can load. */
export interface ModelStore {
  hasModel(model: WhisperModel): boolean;
  /** Fetches the model if need be, and gives its path as the worker sees it. */
  provideModel(model: WhisperModel): Promise<string>;
  /** Removes our copies of a published model that have another SHA-256, and says whether there was one. */
  discardIfDamaged(model: WhisperModel, checksum: string): Promise<boolean>;
}

/** A backend that has all but the model, for the GPU or for the CPU. */
export interface PreparedBackend extends ModelStore {
  /** Starts the worker, or gives the arguments with which the keeper will. */
  launch(launch: WorkerLaunch): Promise<string[] | undefined>;
}

/** The files are named as `provideModel` gave them. */
export interface WorkerLaunch {
  modelFile: string;
  modelName: string;
  voiceFile: string | undefined;
  port: number;
}

/** Controls a worker that was started, and may have ended. */
export interface WorkerHandle {
  /** False once the worker has ended, or has had to be restarted. */
  isAlive(): Promise<boolean>;
  /** Jobs and models are kept. */
  stop(): Promise<void>;
  /** The last lines of the worker's log. */
  log(lines: number): Promise<string>;
}

export function workerArguments(
  { modelFile, modelName, voiceFile, port }: WorkerLaunch,
  where: { data: string; token: string; host: string; usesGpu: boolean; onnxRuntime: string | undefined },
): string[] {
  return [
    `--data=${where.data}`,
    `--token-file=${where.token}`,
    `--host=${where.host}`,
    `--port=${port}`,
    `--model=${modelFile}`,
    `--model-name=${modelName}`,
    ...(voiceFile ? [`--vad-model=${voiceFile}`] : []),
    ...(where.onnxRuntime ? [`--onnx-runtime=${where.onnxRuntime}`] : []),
    ...(where.usesGpu ? [] : ['--no-gpu']),
  ];
}
