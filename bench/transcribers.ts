import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, openAsBlob } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import type { ListeningEvent } from '../gpu-worker/api.ts';
import { findOnPath, keepTail } from '../lib/system/processes.ts';
import { type Host, ROOT } from '../tests/support/host.ts';
import { sileroModel, whisperModel } from '../tests/support/whisper.ts';
import { inTime, notDone } from './measure.ts';
import { onTestFinished } from './scope.ts';

/** Gives the text. Without a language, it must be detected. */
export type Transcriber = (job: { file: string; language?: string; batched?: boolean }) => Promise<string>;

export const MODEL = process.env.BENCH_WHISPER_MODEL ?? 'base';
const PYTHON = process.env.BENCH_PYTHON ?? 'python3';
const PEERS = {
  'openai-whisper': ['whisper'],
  float32: ['faster_whisper', 'transformers', 'torch'],
  int8: ['faster_whisper', 'transformers', 'torch'],
};

/** The model in 16 bits, and in 8 if it can be made, with the voice detector beside them as `transcribe` expects. */
export async function prepareModels(host: Host): Promise<{ whole: string; quantised?: string; voice: string }> {
  const fileOf = (name: string): string => path.join(host.root, `ggml-${name}.bin`);
  const [whole, quantised, voice] = [fileOf(MODEL), fileOf(`${MODEL}-q8_0`), fileOf('silero-vad')];
  copyFileSync(await whisperModel(MODEL), whole);
  copyFileSync(await sileroModel(), voice);
  if (!findOnPath('whisper-quantize')) {
    console.error('Skipping our 8-bit rows: whisper-quantize is not on PATH.');
    return { whole, voice };
  }
  execFileSync('whisper-quantize', [whole, quantised, 'q8_0'], { stdio: 'ignore' });
  return { whole, quantised, voice };
}

export async function ourApi(host: Host, model: string, voice: string): Promise<Transcriber> {
  const token = randomUUID();
  const args = [
    ...[path.join(ROOT, 'dist/transcriber.cjs'), '--data', `${model}.jobs`, '--port', '0', '--no-gpu', '--resident'],
    ...['--model', model, '--model-name', MODEL, '--vad-model', voice],
    ...['--token-file', host.write({ [`${model}.token`]: token })],
  ];
  const { port } = await converse(process.execPath, args).answer<ListeningEvent>();
  return async ({ file, language }) => {
    const body = new FormData();
    body.set('file', await openAsBlob(file), path.basename(file));
    body.set('model', MODEL);
    if (language) body.set('language', language);
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`http://127.0.0.1:${port}/v1/audio/transcriptions`, { method: 'POST', headers, body });
    if (!response.ok) throw notDone(`The worker answered ${response.status}: ${await response.text()}`);
    return ((await response.json()) as { text: string }).text;
  };
}

export async function ourCommand(host: Host, model: string): Promise<Transcriber> {
  const cli = async (...args: string[]): Promise<string> => {
    const { status, stdout, stderr } = await inTime(host.cli(args), args.join(' '));
    if (status !== 0) throw notDone(`${args.join(' ')} ended with status ${status}:\n${stderr}`);
    return stdout;
  };
  onTestFinished(() => cli('transcriber', 'stop'));
  await cli('transcriber', 'start', '--runtime=local', '--gpus=none', '--transcription-port=0', `--model=${model}`);
  return ({ file, language }) => cli('transcribe', file, ...(language ? ['--language', language] : []));
}

/** openai-whisper, or faster-whisper computing in that type. Undefined if it is not installed. */
export function peer(host: Host, engine: keyof typeof PEERS): Transcriber | undefined {
  const modules = PEERS[engine];
  const probe = 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))';
  if (spawnSync(PYTHON, ['-c', probe, ...modules]).status !== 0) {
    console.error(`Skipping a peer (${engine}): ${PYTHON} lacks ${modules.join(' or ')}. BENCH_PYTHON names another.`);
    return undefined;
  }
  const threads = String(Math.min(availableParallelism(), 8));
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
