import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll } from 'vitest';
import { childrenOf } from '../support/processes.ts';
import { onnxRuntime, whisperModel } from '../support/whisper.ts';

export const BUNDLE = path.join(import.meta.dirname, '../../dist/transcriber.cjs');
export const TOKEN = 'a-token-for-tests';

/** A folder for one test file, and workers that end with it. */
export function useWorkers({ hasOnnxRuntime = true } = {}) {
  const root = mkdtempSync(path.join(tmpdir(), 'codex-devpod-worker-'));
  const tokenFile = path.join(root, 'token');
  writeFileSync(tokenFile, `\ufeff${TOKEN}\r\n`);
  const started = [];
  afterAll(async () => {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all(started.map(({ exited }) => exited));
    rmSync(root, { recursive: true, force: true });
  });

  async function launch(name, ...more) {
    const data = path.join(root, name);
    const model = ['--model', await whisperModel(), '--model-name', 'tiny'];
    const engine = hasOnnxRuntime ? ['--onnx-runtime', await onnxRuntime()] : [];
    const args = [BUNDLE, '--data', data, ...model, '--token-file', tokenFile, '--port', '0', ...engine, ...more];
    // On a busy machine, threads that spin while they wait for each other cost more than the work.
    const child = spawn(process.execPath, args, { env: { ...process.env, OMP_WAIT_POLICY: 'passive' } });
    let log = '';
    child.stderr.on('data', (text) => (log += text));
    started.push({ child, data, exited: once(child, 'close').then(([status]) => ({ status, log })) });
    return started.at(-1);
  }

  async function start(name, ...more) {
    const worker = await launch(name, ...more);
    const died = worker.exited.then(({ log }) => Promise.reject(new Error(log)));
    const [line] = await Promise.race([once(createInterface(worker.child.stdout), 'line'), died]);
    const { host, port } = JSON.parse(line);
    return { ...worker, ...clientOf(`http://${host}:${port}`), engine: () => engineOf(worker.child.pid) };
  }

  /** The bytes of what ffmpeg writes to a file of this name. */
  function encode(name, ...args) {
    execFileSync('ffmpeg', ['-v', 'error', '-y', ...args, path.join(root, name)]);
    return readFileSync(path.join(root, name));
  }

  return { root, launch, start, encode };
}

function clientOf(url) {
  const send = (route, options = {}) =>
    fetch(url + route, { ...options, headers: { authorization: `Bearer ${TOKEN}`, ...options.headers } });
  const call = async (route, options) => {
    const response = await send(route, options);
    return { http: response.status, ...(await response.json()) };
  };
  const submit = (audio, fields = {}, name = 'clip.wav') => {
    const body = new FormData();
    if (audio !== undefined) body.set('file', new Blob([audio]), name);
    for (const [key, value] of Object.entries(fields)) body.set(key, value);
    return call('/transcribe', { method: 'POST', body });
  };
  const ending = (id) => call(`/status/${id}?wait=60`);
  return {
    url,
    send,
    call,
    submit,
    ending,
    transcribe: async (...args) => ending((await submit(...args)).job_id),
    download: async (id, format) => (await send(`/download/${id}?format=${format}`)).text(),
  };
}

function engineOf(pid) {
  const list = ['-o', 'pid=,comm=', '-p', [pid, ...childrenOf(pid)].join(',')];
  return (
    Number(/(\d+) whisper-(server|cli|onnx)/.exec(execFileSync('ps', list, { encoding: 'utf8' }))?.[1]) || undefined
  );
}
