import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { log } from './log.ts';
import { OnnxEngine } from './onnx/engine.ts';
import { findWhisperCpp } from './programs.ts';
import type { EngineSettings, RunningEngine } from './recognition.ts';
import { WhisperCpp } from './whisper-cpp/engine.ts';

const START_ATTEMPTS = 3;
const RETRY_MS = 500;

/** Starts the engine, and starts it again whenever it ends. */
export class EngineSupervisor {
  /** Undefined while the model loads. */
  running: RunningEngine | undefined;
  readonly settings: EngineSettings;
  #announce!: (running: RunningEngine) => void;
  #loaded = this.#nextLoad();

  constructor(settings: EngineSettings) {
    this.settings = settings;
  }

  loaded(): Promise<RunningEngine> {
    return this.#loaded;
  }

  /** Rejects when the engine will not start. */
  async supervise(): Promise<never> {
    for (;;) {
      const running = await this.#start();
      this.running = running;
      this.#announce(running);
      log(`The model is loaded in ${running.name}, on ${running.gpu ?? 'the CPU'}.`);
      const status = await running.exited;
      this.running = undefined;
      this.#loaded = this.#nextLoad();
      log(`${running.name} ended with status ${status}. Starting it again.`);
    }
  }

  #nextLoad(): Promise<RunningEngine> {
    return new Promise((resolve) => (this.#announce = resolve));
  }

  async #start(): Promise<RunningEngine> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await startEngine(this.settings);
      } catch (cause) {
        if (attempt === START_ATTEMPTS) {
          throw new Failure('engine-start', `Cannot load ${this.settings.model}: ${messageOf(cause)}`, {
            fix: 'Check that it is a whole ggml Whisper model, and that it fits in memory.',
            cause,
          });
        }
        await sleep(RETRY_MS);
      }
    }
  }
}

function startEngine(settings: EngineSettings): Promise<RunningEngine> {
  if (!settings.onnxRuntime) return WhisperCpp.start(settings);
  return OnnxEngine.start(settings).catch((error: unknown) => {
    if (!findWhisperCpp(settings)) throw error;
    log(`${messageOf(error)}. Trying whisper.cpp, which is slower.`);
    return WhisperCpp.start(settings);
  });
}
