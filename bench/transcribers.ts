import { spawn, spawnSync } from 'node:child_process';
import { copyFileSync, openAsBlob, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { Failure } from '../lib/system/errors.ts';
import { keepTail } from '../lib/system/processes.ts';
import type { TranscriberStatus } from '../lib/transcription/status.ts';
import type { Host } from '../tests/support/host.ts';
import { lendOnnxRuntime, sileroModel, whisperModel } from '../tests/support/whisper.ts';
import { inTime, notDone } from './measure.ts';
import { onTestFinished } from './scope.ts';

/** Gives the text. Without a language, it must be detected. */
export type Transcriber = (job: { file: string; language?: string; batched?: boolean }) => Promise<string>;

export const MODEL = process.env.BENCH_WHISPER_MODEL ?? 'base';
const PYTHON = process.env.BENCH_PYTHON ?? 'python3';
const PEERS = {
  'openai-whisper': ['whisper'],
  'faster-whisper': ['faster_whisper', 'transformers', 'torch'],
};

/** Starts a local worker, and gives the two ways to call it. */
export async function ours(host: Host): Promise<{ api: Transcriber; command: Transcriber }> {
  const cli = async (...args: string[]): Promise<string> => {
    const { status, stdout, stderr } = await inTime(host.cli(args), args.join(' '));
    if (status !== 0) throw notDone(`${args.join(' ')} ended with status ${status}:\n${stderr}`);
    return stdout;
  };
  const model = path.join(host.root, `ggml-${MODEL}.bin`);
  copyFileSync(await whisperModel(MODEL), model);
  copyFileSync(await sileroModel(), path.join(host.root, 'ggml-silero-vad.bin'));
  await lendOnnxRuntime(host);
  onTestFinished(() => cli('transcriber', 'stop'));
  await cli('transcriber', 'start', '--runtime=local', '--gpus=none', '--transcription-port=0', `--model=${model}`);
  const { url, tokenFile } = JSON.parse(await cli('transcriber', 'status', '--json')) as Required<TranscriberStatus>;
  return {
    api: api(url, readFileSync(tokenFile, 'utf8').trim()),
    command: ({ file, language }) => cli('transcribe', file, ...(language ? ['--language', language] : [])),
  };
}

function api(url: string, token: string): Transcriber {
  return async ({ file, language }) => {
    const body = new FormData();
    body.set('file', await openAsBlob(file), path.basename(file));
    body.set('model', MODEL);
    if (language) body.set('language', language);
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`${url}/v1/audio/transcriptions`, { method: 'POST', headers, body });
    if (!response.ok) throw notDone(`The worker answered ${response.status}: ${await response.text()}`);
    return ((await response.json()) as { text: string }).text;
  };
}

export function peer(host: Host, engine: keyof typeof PEERS): Transcriber {
  const modules = PEERS[engine];
  const probe = 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))';
  if (spawnSync(PYTHON, ['-c', probe, ...modules]).status !== 0) {
    throw new Failure('unsupported', `${PYTHON} lacks ${modules.join(' or ')}.`, { fix: 'See docs/performance.md.' });
  }
  const threads = String(availableParallelism());
  const script = path.join(import.meta.dirname, 'whisper-peers.py');
  const { ask, answer } = converse(PYTHON, [script, engine, MODEL, threads, path.join(host.root, engine)]);
  return async (job) => {
    ask(job);
    return (await answer<{ text: string }>()).text;
  };
}

/** A program that speaks lines of JSON. */
function converse(command: string, args: string[]): { ask: (job: object) => void; answer: <Line>() => Promise<Line> } {
  const child = spawn(command, args);
  onTestFinished(() => child.kill('SIGKILL'));
  child.stdin.on('error', () => undefined);
  const lastWords = keepTail(child.stderr);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    ask: (job) => child.stdin.write(`${JSON.stringify(job)}\n`),
    async answer<Line>() {
      const line = await inTime(lines.next(), command);
      if (line.done) throw notDone(`${command} ${args.join(' ')} ended:\n${lastWords()}`);
      return JSON.parse(line.value) as Line;
    },
  };
}
