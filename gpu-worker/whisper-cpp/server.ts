import { type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Failure, messageOf } from '../../lib/system/errors.ts';
import { freePort } from '../../lib/system/free-port.ts';
import { parseObject } from '../../lib/system/fields.ts';
import { keepTail, type Process } from '../../lib/system/processes.ts';
import { newToken } from '../../lib/system/secrets.ts';
import { startTethered } from '../../lib/system/tether.ts';
import { requireProgram } from '../programs.ts';
import { engineCrash, type EngineSettings, timeLimitMs } from '../recognition.ts';
import { toWav } from '../wav.ts';
import { engineOptions, type Program, type ProgramAnswer, type ProgramRequest } from './program.ts';
import { gpuIn, progressIn } from './log.ts';

const LOAD_LIMIT_MS = 15 * 60_000;
const POLL_MS = 20;

// Every field is sent each time, since the engine carries a failed request's fields into the next.
const FIXED_FIELDS = {
  response_format: 'verbose_json',
  // Language probabilities cost an encoder pass, and fail on silence.
  no_language_probabilities: 'true',
  // One job's words must not prompt the next.
  no_context: 'true',
  max_len: '100000',
  split_on_word: 'true',
  prompt: '',
};

/** One `whisper-server` process, which cannot outlive the worker. */
export class WhisperServer implements Program {
  gpu: string | undefined;
  readonly exited: Promise<number>;
  readonly #process: Process;
  readonly #url: string;
  readonly #hasVad: boolean;
  readonly #lastWords: () => string;
  #onProgress: ProgramRequest['onProgress'];
  #hasExited = false;

  /** Resolves once the model has loaded. If it does not, the process has ended. */
  static async start(settings: EngineSettings): Promise<WhisperServer> {
    const engine = new WhisperServer(settings, await freePort());
    await engine.#awaitListening();
    return engine;
  }

  private constructor(settings: EngineSettings, port: number) {
    const { vadModel, workingFolder } = settings;
    // The server has no authentication and accepts any origin, so a web page must not be able to guess its routes.
    const prefix = `/${newToken()}`;
    const common = engineOptions(settings);
    const args = [
      ...common.args,
      ...['--host', '127.0.0.1', '--port', String(port), '--request-path', prefix],
      ...(vadModel ? ['--vad-model', vadModel] : []),
    ];
    this.#url = `http://127.0.0.1:${port}${prefix}`;
    this.#hasVad = vadModel !== undefined;
    this.#process = startTethered(requireProgram('whisper-server'), args, { cwd: workingFolder, env: common.env });
    this.#process.stdout.resume();
    this.#lastWords = keepTail(this.#process.stderr);
    this.exited = this.#process.exited.finally(() => (this.#hasExited = true));

    const preamble: string[] = [];
    createInterface(this.#process.stderr).on('line', (line) => {
      const share = progressIn(line);
      if (share !== undefined) this.#onProgress?.(share);
      if (/backend_init_gpu|Device \d+:/.test(line) && preamble.length < 100) {
        this.gpu = gpuIn([...preamble, line].join('\n'));
        preamble.push(line);
      }
    });
  }

  /** Fails with `engine-crashed` if the server dies or hangs. Its process has ended by then. */
  async recognize({ samples, fields, signal, onProgress }: ProgramRequest): Promise<ProgramAnswer> {
    const form = new FormData();
    const all = { ...FIXED_FIELDS, vad: String(this.#hasVad), ...fields };
    for (const [name, value] of Object.entries(all)) form.set(name, value);
    form.set('file', new Blob([toWav(samples)]), 'audio.wav');
    this.#onProgress = onProgress;
    const limitMs = timeLimitMs(samples);
    const { status, body } = await this.#send('/inference', limitMs, form, signal).catch(async (cause: unknown) => {
      signal?.throwIfAborted();
      throw await this.#crash(messageOf(cause));
    });
    const answer = status === 200 ? parseObject<ProgramAnswer & { error?: string }>(body) : undefined;
    // An engine that could not compute, as after a GPU fault, is only mended by a new start.
    if (!answer || answer.error) throw await this.#crash(answer?.error ?? body);
    return answer;
  }

  async #crash(problem: string): Promise<Failure> {
    this.#process.stop();
    return engineCrash('whisper-server', problem, await this.exited, this.#lastWords());
  }

  async #awaitListening(): Promise<void> {
    for (const deadline = Date.now() + LOAD_LIMIT_MS; !this.#hasExited && Date.now() < deadline; await sleep(POLL_MS)) {
      if ((await this.#send('/health', 5000).catch(() => undefined))?.status === 200) return;
    }
    throw await this.#crash('the model did not load');
  }

  /** This uses node:http, because `fetch` gives up on an answer after five minutes. */
  async #send(
    route: string,
    limitMs: number,
    form?: FormData,
    signal?: AbortSignal,
  ): Promise<{ status?: number; body: string }> {
    const encoded = form && new Response(form);
    const body = encoded && Buffer.from(await encoded.arrayBuffer());
    const headers = Object.fromEntries(encoded?.headers ?? []);
    const options = { method: form ? 'POST' : 'GET', headers, agent: false, timeout: limitMs, signal };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = request(this.#url + route, options, resolve).on('error', reject);
      sent.on('timeout', () => sent.destroy(new Error(`no answer within ${Math.round(limitMs / 1000)} s`))).end(body);
    });
    return { status: response.statusCode, body: await text(response) };
  }
}
