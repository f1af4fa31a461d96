import { createInterface } from 'node:readline';
import { withDeadline } from '../../lib/system/deadline.ts';
import { messageOf } from '../../lib/system/errors.ts';
import { keepTail, type Process } from '../../lib/system/processes.ts';
import { startTethered } from '../../lib/system/tether.ts';
import {
  type EngineAnswer,
  engineCrash,
  type EngineRequest,
  type EngineSettings,
  type RunningEngine,
  timeLimitMs,
} from '../recognition.ts';
import { ENGINE_ARGUMENT, type Order, type Report } from './serve.ts';

const LOAD_LIMIT_MS = 15 * 60_000;

/** The engine for a CPU. It has a process of its own, since ONNX Runtime blocks the thread that calls it, and may crash. */
export class OnnxEngine implements RunningEngine {
  readonly name = 'ONNX Runtime';
  readonly gpu = undefined;
  readonly beamWidth = 1;
  readonly pieceSeconds = 330;
  readonly exited: Promise<number>;
  readonly #process: Process;
  readonly #reports: AsyncIterator<string>;
  readonly #lastWords: () => string;

  static async start(settings: EngineSettings): Promise<OnnxEngine> {
    const engine = new OnnxEngine(settings);
    await engine.#result(LOAD_LIMIT_MS);
    return engine;
  }

  private constructor(settings: EngineSettings) {
    const args = [process.argv[1]!, ENGINE_ARGUMENT, JSON.stringify(settings)];
    this.#process = startTethered(process.execPath, args, { cwd: settings.workingFolder });
    this.#reports = createInterface(this.#process.stdout)[Symbol.asyncIterator]();
    this.#lastWords = keepTail(this.#process.stderr);
    this.exited = this.#process.exited;
  }

  findSpeech(samples: Int16Array): Promise<number[]> {
    this.#send({ audio: encoded(samples) });
    return this.#result(timeLimitMs(samples));
  }

  async recognize({ samples, options, signal, onProgress }: EngineRequest): Promise<EngineAnswer> {
    signal.throwIfAborted();
    const cancel = (): void => this.#send('cancel');
    this.#send({ audio: encoded(samples), options });
    signal.addEventListener('abort', cancel);
    try {
      const answer = await this.#result<EngineAnswer>(timeLimitMs(samples), onProgress);
      signal.throwIfAborted();
      return answer;
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  }

  #send(order: Order): void {
    this.#process.stdin.write(`${JSON.stringify(order)}\n`);
  }

  async #result<Result>(limitMs: number, onProgress?: (share: number) => void): Promise<Result> {
    const read = async (): Promise<Result> => {
      for (let line = await this.#reports.next(); !line.done; line = await this.#reports.next()) {
        const report = JSON.parse(line.value) as Report;
        if ('result' in report) return report.result as Result;
        if ('error' in report) throw new Error(report.error);
        onProgress?.(report.progress);
      }
      throw new Error('it gave no result');
    };
    try {
      return await withDeadline(read(), limitMs, () => new Error('it took too long'));
    } catch (cause) {
      this.#process.stop();
      throw engineCrash(this.name, messageOf(cause), await this.exited, this.#lastWords() || 'nothing');
    }
  }
}

function encoded({ buffer, byteOffset, byteLength }: Int16Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString('base64');
}
