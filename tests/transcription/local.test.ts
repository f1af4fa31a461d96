import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { wavHeader } from '../../gpu-worker/wav.ts';
import { birthOf } from '../../lib/system/liveness.ts';
import { makeHost } from '../support/host.ts';
import { childrenOf, listenersOf, stillRunning } from '../support/processes.ts';
import { lendOnnxRuntime, onnxRuntime, speechClips, whisperModel } from '../support/whisper.ts';
import { NVIDIA_SMI, PATIENCE, startHub } from './support.ts';

async function localHost() {
  const host = makeHost({ CODEX_DEVPOD_TRANSCRIPTION_RUNTIME: 'local', CODEX_DEVPOD_TRANSCRIPTION_PORT: '0' });
  onTestFinished(() => host.cli(['transcriber', 'stop']));
  await lendOnnxRuntime(host);
  // So that this machine's own GPU, if it has one, plays no part.
  host.write({ 'bin/nvidia-smi': '#!/bin/sh\necho "No devices were found"; exit 6\n' }, 0o755);
  const record = () =>
    JSON.parse(readFileSync(`${host.home}/.local/state/codex-devpod/transcriber/worker-v1.json`, 'utf8'));
  return { ...host, record };
}

/** A second of silence, which costs the engine nothing. */
function silence() {
  const wav = Buffer.concat([readFileSync(speechClips()[0].file).subarray(0, 44), Buffer.alloc(32_000)]);
  wav.writeUInt32LE(wav.length - 8, 4);
  wav.writeUInt32LE(32_000, 40);
  return wav;
}

it('starts on demand, outlasts a crash and a bad file, cancels on Ctrl-C, and stops when idle', async () => {
  const host = await localHost();
  host.write(NVIDIA_SMI, 0o755);
  host.write({ 'é "1".wav': silence(), 'notes.mp3': 'Not audio at all.' });
  const model = await whisperModel();

  const first = await host.cli([
    'transcribe',
    '--model',
    model,
    '--format',
    'report',
    '--output',
    'out',
    'notes.mp3',
    'gone.wav',
    'é "1".wav',
  ]);
  expect(first, first.stderr).toMatchObject({ status: 1, stdout: 'out/é "1".report.txt\n' });
  expect(first.stderr).toContain('No GPU: whisper.cpp found none');
  expect(first.stderr).toMatch(/gone\.wav: There is no such file[^]*notes\.mp3: .*audio[^]*has no speech/);
  expect(readFileSync(`${host.root}/out/é "1".report.txt`, 'utf8')).toContain('é _1_.wav');

  const keeper = host.record().keeperPid;
  expect(host.record().keeperBirth).toBe(birthOf(keeper));
  const [worker] = childrenOf(keeper);
  const status = async () => JSON.parse((await host.cli(['transcriber', 'status', '--json'])).stdout);
  const { url, tokenFile } = await status();
  // Other users can connect to any port, so the only one is that which asks for the token.
  expect(listenersOf(childrenOf(keeper))).toEqual([new URL(url).host]);
  expect((await fetch(`${url}/status/any`)).status).toBe(401);
  const headers = { authorization: `Bearer ${readFileSync(tokenFile, 'utf8').trim()}` };
  const health = async () => (await fetch(`${url}/health`, { headers })).json();
  expect((await health()).queue.total).toBe(0);

  expect(await health()).toMatchObject({ engine: 'ONNX Runtime' });

  const speech = Buffer.concat(Array(200).fill(readFileSync(speechClips().at(-1).file).subarray(44)));
  const slow = host.startCli([
    'transcribe',
    host.write({ 'long.wav': Buffer.concat([wavHeader(speech.length), speech]) }),
  ]);
  await vi.waitFor(async () => expect((await health()).queue.processing).toBe(1), { ...PATIENCE, interval: 10 });
  slow.child.kill('SIGINT');
  expect(await slow.done).toMatchObject({ status: 130, stdout: '' });
  expect((await health()).queue).toMatchObject({ processing: 0, cancelled: 1 });

  process.kill(worker, 'SIGKILL');
  await vi.waitFor(() => expect(childrenOf(keeper).filter((pid) => pid !== worker)).not.toEqual([]), PATIENCE);
  await vi.waitFor(health, PATIENCE);
  const asService = { input: silence(), env: { CODEX_DEVPOD_TRANSCRIPTION_TOKEN: headers.authorization.slice(7) } };
  const piped = await host.cli(
    ['transcribe', '--transcription-service-url', `${url}/`, '--format=json', '-'],
    asService,
  );
  expect(JSON.parse(piped.stdout)).toMatchObject({ text: '', duration: 1, model: 'tiny' });

  const processes = [keeper, ...childrenOf(keeper)];
  expect((await status()).idleMinutes).toBe(15);
  const longAgo = new Date(Date.now() - 16 * 60_000);
  utimesSync(tokenFile, longAgo, longAgo);
  await vi.waitFor(() => expect(stillRunning(processes)).toEqual([]), PATIENCE);
  expect(await status()).toEqual({ state: 'stopped' });
});

/** Writes the record of a worker on a port that nothing can listen on. */
function recordWorker(host, fields) {
  const record = { instance: 'a', boot: birthOf(1), port: 65_536, wishes: {}, idleMs: 1, ...fields };
  host.write({ 'home/.local/state/codex-devpod/transcriber/worker-v1.json': record });
}

it.for([
  ['the keeper', birthOf(process.pid), 'starting'],
  ['a later process with its id', 'an earlier birth', 'stopped'],
  ['a keeper that 0.1.0 recorded', undefined, 'starting'],
])('tells %s by its birth', async ([, keeperBirth, state]) => {
  const host = makeHost();
  recordWorker(host, { runtime: 'local', keeperPid: process.pid, keeperBirth });
  expect(JSON.parse((await host.cli(['transcriber', 'status', '--json'])).stdout).state).toBe(state);
});

it("runs no engine from the project's folder", async () => {
  const host = makeHost();
  recordWorker(host, { runtime: 'podman' });
  host.write({ podman: `#!/bin/sh\n: >${host.root}/ran\n` }, 0o755);
  expect(await host.cli(['transcriber', 'stop'], { env: { PATH: `.:${host.bin}` } })).toMatchObject({ status: 0 });
  expect(existsSync(`${host.root}/ran`)).toBe(false);
});

it('keeps no download that lacks its checksum, and trusts a pinned one over the hub', async () => {
  const host = await localHost();
  const hub = await startHub(host, host.write({ 'model.bin': 'lmgg, and then no model' }));
  const start = (...args) => host.cli(['transcriber', 'start', ...args], { env: { HF_ENDPOINT: `${hub.url}/` } });

  const pinned = await start();
  expect(pinned.stderr).toContain('Using the CPU, with small-q8_0. No GPU: nvidia-smi failed: No devices were found.');
  expect(pinned.stderr).toContain('ggml-small-q8_0.bin does not have its published sha256 checksum');
  expect((await start('--model', 'Base')).stderr).toContain('ggml-base.bin does not have its published sha256');
  expect((await start('--model', 'medium')).stderr).toContain('lists no checksum for ggml-medium.bin');
  expect(hub.requests()).not.toMatch(/large|ggml-medium/);
  expect(readdirSync(`${host.home}/.cache/codex-devpod/whisper`)).toEqual([expect.stringMatching(/^onnxruntime-/)]);

  const stored = host.write({ 'home/.cache/codex-devpod/whisper/ggml-tiny.bin': 'damaged' });
  const broken = await start('--model', 'tiny');
  expect(broken.stderr.match(/A stored model is damaged/g)).toHaveLength(1);
  expect(readFileSync(stored, 'utf8')).toBe('lmgg, and then no model');
  expect(broken).toMatchObject({ status: 1, stderr: expect.stringContaining('The transcriber ended as it started') });
  expect((await host.cli(['transcriber', 'status'])).stdout).toContain('stopped');
});

it('fetches a damaged ONNX Runtime again, refuses an archive that is not the pinned one, and uses whisper.cpp meanwhile', async () => {
  const host = makeHost({ CODEX_DEVPOD_TRANSCRIPTION_RUNTIME: 'local', CODEX_DEVPOD_TRANSCRIPTION_PORT: '0' });
  onTestFinished(() => host.cli(['transcriber', 'stop']));
  const copy = `${host.home}/.cache/codex-devpod/whisper/${path.basename(await onnxRuntime())}`;
  cpSync(await onnxRuntime(), copy, { recursive: true });
  truncateSync(`${copy}/node_modules/onnxruntime-node/dist/index.js`);
  let status = 200;
  const registry = createServer((_, response) => response.writeHead(status).end('other')).listen(0, '127.0.0.1');
  onTestFinished(() => void registry.close());
  await once(registry, 'listening');
  host.write({ 'home/.npmrc': `registry=http://127.0.0.1:${registry.address().port}` });
  const start = async () => host.cli(['transcriber', 'start', '--gpus=none', '--model', await whisperModel()]);
  expect(await start()).toMatchObject({ status: 1, stderr: expect.stringContaining('published sha512 checksum') });
  status = 404;
  expect(await start()).toMatchObject({ status: 0, stderr: expect.stringMatching(/404[^]*uses whisper\.cpp/) });
});

it.for([
  [['transcribe'], 'needs a recording'],
  [['transcribe', '--language', 'Klingon', 'a.wav'], 'knows no language "Klingon"'],
  [['transcribe', '--runtime', 'devpod', 'a.wav'], '--runtime must be one of auto, docker, podman, local'],
  [['transcribe', '--output', 'out', 'a.wav', 'b/A.wav'], 'which a.wav needs too'],
  [['transcribe', '--output', '.', 'a.txt'], 'which a.txt needs too'],
  [['transcribe', '--model', 'gpt-5', 'a.wav'], 'There is no Whisper model "gpt-5"'],
  [['transcribe', '--model', './a.wav', 'a.wav'], 'is not a ggml model'],
])('refuses %j before it starts anything', async ([args, message]) => {
  const host = makeHost({ CODEX_DEVPOD_TRANSCRIPTION_RUNTIME: 'local', HF_ENDPOINT: 'unused:' });
  host.write({ 'a.wav': silence() });
  expect(await host.cli(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(existsSync(`${host.home}/.local/state/codex-devpod/transcriber/token`)).toBe(false);
});
