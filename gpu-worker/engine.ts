import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { decodingFields } from './decoding.ts';
import { EnginePerPiece } from './engine-per-piece.ts';
import { EngineProcess } from './engine-process.ts';
import { log } from './log.ts';
import type { EngineSettings, RunningEngine } from './recognition.ts';
import { SAMPLE_RATE } from './wav.ts';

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
      log(`The model is loaded, on ${running.gpu ?? 'the CPU'}.`);
      const status = await running.exited;
      this.running = undefined;
      this.#loaded = this.#nextLoad();
      log(`whisper-server ended with status ${status}. Starting it again.`);
    }
  }

  #nextLoad(): Promise<RunningEngine> {
    return new Promise((resolve) => (this.#announce = resolve));
  }

  async #start(): Promise<RunningEngine> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await startWarm(this.settings);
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

/** Runs the model once. That exposes a GPU that cannot run it, and spares the first job the setting up. */
async function startWarm(settings: EngineSettings): Promise<RunningEngine> {
  const engine = settings.isResident ? await EngineProcess.start(settings) : new EnginePerPiece(settings);
  const fields = decodingFields({ isOnGpu: engine.gpu !== undefined, seconds: 1, language: 'en' });
  const quick = { vad: 'false', beam_size: '1', best_of: '1', temperature_inc: '0' };
  await engine.recognize({ samples: new Int16Array(SAMPLE_RATE), fields: { ...fields, ...quick } });
  return engine;
}
