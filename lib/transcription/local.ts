import { existsSync, renameSync } from 'node:fs';
import { findWhisperCli } from '../../gpu-worker/programs.ts';
import { isAlive } from '../store/owners.ts';
import { Failure } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { birthOf } from '../system/liveness.ts';
import { poll } from '../system/poll.ts';
import { findOnPath } from '../system/processes.ts';
import { type Backend, workerArguments, type WorkerHandle } from './backend.ts';
import { whyNoNvidia } from './gpu.ts';
import { discardFromHost, fetchModel, hostFileOf } from './model-files.ts';
import { hasKeeper, tokenFile, transcriberPath, type WorkerRecord } from './record.ts';

const STOP_GRACE_MS = 5000;

export const logFile = (): string => transcriberPath('log');
const processFile = (): string => transcriberPath('process-v1');

/** The worker as a process of this machine, which the keeper runs. */
export function localBackend(): Backend {
  if (!findOnPath('ffmpeg')) {
    throw new Failure('missing-program', 'The local transcriber needs ffmpeg on PATH.', {
      fix: 'Install it, or use Docker or Podman with --runtime.',
    });
  }
  const hasWhisperCpp = findWhisperCli() !== undefined;
  const hasMetal = process.platform === 'darwin' && process.arch === 'arm64';
  return {
    identity: { runtime: 'local' },
    async whyNoGpu() {
      const problem = hasMetal ? undefined : await whyNoNvidia(false);
      return problem ?? (hasWhisperCpp ? undefined : "that takes whisper.cpp's whisper-cli on PATH");
    },
    async prepare(device) {
      const usesGpu = device !== 'cpu';
      const { provideOnnxRuntime } = await import('./onnx-runtime.ts');
      const onnxRuntime = usesGpu
        ? undefined
        : await provideOnnxRuntime(`${process.platform}/${process.arch}`, hasWhisperCpp);
      return {
        hasModel: (model) => existsSync(hostFileOf(model)),
        provideModel: fetchModel,
        discardIfDamaged: discardFromHost,
        async launch(launch) {
          if (existsSync(logFile())) renameSync(logFile(), `${logFile()}.old`);
          const where = { data: transcriberPath('jobs'), token: tokenFile(), host: '127.0.0.1', usesGpu, onnxRuntime };
          return workerArguments(launch, where);
        },
      };
    },
  };
}

/** Records the worker's process, so that it can be stopped even after its keeper was killed. */
export function rememberProcess(pid: number): void {
  writeAtomically(processFile(), `${pid}\n${birthOf(pid)}`);
}

export function localHandle(record: WorkerRecord | undefined): WorkerHandle {
  return {
    isAlive: async () => record !== undefined && hasKeeper(record),
    async stop() {
      const owner = readText(processFile()) ?? '';
      for (const signal of ['SIGTERM', 'SIGKILL']) {
        if (isAlive(owner)) process.kill(Number.parseInt(owner), signal);
        await poll(() => !isAlive(owner), { limitMs: STOP_GRACE_MS, everyMs: 20 });
      }
    },
    log: async (lines) => (readText(logFile()) ?? '').trimEnd().split('\n').slice(-lines).join('\n'),
  };
}
