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
  const missing = [...(findWhisperCli() ? [] : ['whisper-cli']), ...(findOnPath('ffmpeg') ? [] : ['ffmpeg'])];
  if (missing.length > 0) {
    throw new Failure('missing-program', `The local transcriber needs ${missing.join(' and ')} on PATH.`, {
      fix: 'Install whisper.cpp and ffmpeg, or use Docker or Podman with --runtime.',
    });
  }
  const hasMetal = process.platform === 'darwin' && process.arch === 'arm64';
  return {
    identity: { runtime: 'local' },
    whyNoGpu: async () => (hasMetal ? undefined : whyNoNvidia(false)),
    prepare: async (usesGpu) => ({
      hasModel: (model) => existsSync(hostFileOf(model)),
      provideModel: fetchModel,
      discardIfDamaged: discardFromHost,
      async launch(launch) {
        if (existsSync(logFile())) renameSync(logFile(), `${logFile()}.old`);
        const where = { data: transcriberPath('jobs'), token: tokenFile(), host: '127.0.0.1', usesGpu };
        return workerArguments(launch, where);
      },
    }),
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
