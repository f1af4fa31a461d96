import { readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { withDeadline } from '../../lib/system/deadline.ts';
import { messageOf } from '../../lib/system/errors.ts';
import { startTethered } from '../../lib/system/tether.ts';
import { requireProgram } from '../programs.ts';
import { engineCrash, type EngineSettings, timeLimitMs } from '../recognition.ts';
import { toWav } from '../wav.ts';
import { engineOptions, type Program, type ProgramAnswer, type ProgramRequest } from './program.ts';
import { gpuIn, progressIn } from './log.ts';

interface Result {
  result: { language: string };
  /** The offsets are in milliseconds. */
  transcription: { offsets: { from: number; to: number }; text: string }[];
}

const FILES = { audio: 'piece.wav', args: 'piece.args', result: 'piece.wav.json' };

/**
 * Runs `whisper-cli` for each piece of audio. That loads the model each time, but opens no port: `whisper-server` has
 * no authentication, and its secret path shows in the process list.
 */
export class WhisperCli implements Program {
  gpu: string | undefined;
  /** This engine keeps no process, so it never exits. */
  readonly exited = new Promise<number>(() => undefined);
  readonly #settings: EngineSettings;

  constructor(settings: EngineSettings) {
    this.#settings = settings;
  }

  async recognize(request: ProgramRequest): Promise<ProgramAnswer> {
    const inFolder = (name: string): string => path.join(this.#settings.workingFolder, name);
    try {
      await writeFile(inFolder(FILES.audio), toWav(request.samples));
      // The arguments go in a file, one a line, so that the user's prompt is not in the process list.
      const lines = this.#argumentsFor(request.fields).map((word) => `${word.replaceAll(/[\n\0]/g, ' ')}\n`);
      await writeFile(inFolder(FILES.args), lines.join(''));
      return await this.#run(request, inFolder(FILES.result));
    } finally {
      await Promise.all(Object.values(FILES).map((name) => rm(inFolder(name), { force: true })));
    }
  }

  #argumentsFor({ vad, ...fields }: ProgramRequest['fields']): string[] {
    const { vadModel } = this.#settings;
    return [
      ...engineOptions(this.#settings).args,
      ...['--file', FILES.audio, '--output-json', '--max-len', '100000', '--split-on-word'],
      ...(vadModel && vad !== 'false' ? ['--vad', '--vad-model', vadModel] : []),
      ...Object.entries(fields).flatMap(([name, value]) => [`--${name.replaceAll('_', '-')}`, value]),
    ];
  }

  async #run({ samples, signal, onProgress }: ProgramRequest, resultFile: string): Promise<ProgramAnswer> {
    signal?.throwIfAborted();
    const [program, cwd] = [requireProgram('whisper-cli'), this.#settings.workingFolder];
    const running = startTethered(program, [`@${FILES.args}`], { cwd, env: engineOptions(this.#settings).env });
    running.stdout.resume();
    let log = '';
    createInterface(running.stderr).on('line', (line) => {
      log += `${line}\n`;
      const share = progressIn(line);
      if (share !== undefined) onProgress?.(share);
    });
    try {
      const ended = Promise.all([running.exited, finished(running.stderr, { signal })]);
      const [status] = await withDeadline(ended, timeLimitMs(samples), () => new Error('it took too long'));
      if (status !== 0) throw new Error('it gave no result');
      this.gpu = gpuIn(log);
      return parseResult(await readFile(resultFile, 'utf8'));
    } catch (cause) {
      running.stop();
      const status = await running.exited;
      signal?.throwIfAborted();
      throw engineCrash('whisper-cli', messageOf(cause), status, log);
    }
  }
}

function parseResult(json: string): ProgramAnswer {
  // whisper-cli does not escape control characters.
  const { result, transcription } = JSON.parse(json.replaceAll(/[^ -\uffff]/g, ' ')) as Result;
  const segments = transcription.map(({ offsets, text }) => ({
    start: offsets.from / 1000,
    end: offsets.to / 1000,
    text,
  }));
  return { language: result.language, segments };
}
