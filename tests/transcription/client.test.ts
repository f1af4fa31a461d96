import busboy from 'busboy';
import fc from 'fast-check';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { serveOnLoopback } from '../../lib/http/loopback.ts';
import { TranscriberClient } from '../../lib/transcription/client.ts';
import { whyNoNvidia } from '../../lib/transcription/gpu.ts';
import { reachTranscriber } from '../../lib/transcription/reach.ts';
import { serviceEndpoint } from '../../lib/transcription/service.ts';
import { makeHost } from '../support/host.ts';

async function serve(request) {
  const server = await serveOnLoopback({ request });
  onTestFinished(() => server.close());
  return { url: `http://${server.address}`, token: server.token };
}

it('sends any name, prompt and audio as they are, less what would end the name', async () => {
  const endpoint = await serve((request, response) => {
    const form = { status: 'queued' };
    let audio;
    const parser = busboy({ headers: request.headers, defParamCharset: 'utf8', preservePath: true });
    parser.on('field', (name, value) => (form[name] = value));
    parser.on('file', (_name, content, { filename }) => ([form.filename, audio] = [filename, buffer(content)]));
    parser.on('close', async () => response.end(JSON.stringify({ ...form, audio: [...(await audio)] })));
    request.pipe(parser);
  });
  const pieces = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('"', '\\', '\r\n', '--', '; name="job_id"'));
  const text = fc.array(pieces, { minLength: 1 }).map((parts) => `x${parts.join('')}`);
  const sendsFaithfully = async (name, prompt, audio) => {
    const sent = await new TranscriberClient(endpoint).submit({
      audio: Readable.from([Buffer.from(audio)]),
      name,
      prompt,
    });
    expect(sent).toEqual({ status: 'queued', prompt, filename: name.replaceAll(/["\\\r\n]/g, '_'), audio: [...audio] });
  };
  await fc.assert(fc.asyncProperty(text, text, fc.uint8Array(), sendsFaithfully), { seed: 1, numRuns: 40 });
});

it('tells a wrong token, another kind of server, a bad id and an unreadable recording apart', async () => {
  const endpoint = await serve((request, response) => request.resume().on('end', () => response.end('<html>')));
  const client = new TranscriberClient(endpoint);
  await expect(new TranscriberClient({ ...endpoint, token: 'x' }).health()).rejects.toMatchObject({
    code: 'transcriber-token',
  });
  await expect(client.health()).rejects.toMatchObject({ code: 'not-a-transcriber' });
  await expect(client.status('../health')).rejects.toMatchObject({ code: 'bad-job-id' });
  const audio = new Readable({ read: () => audio.destroy(new Error('the disk is gone')) });
  await expect(client.submit({ audio, name: 'a.wav' })).rejects.toThrow('Cannot read a.wav: the disk is gone');
});

it('reads a job through a dropped connection, and gives up when it is aborted', async () => {
  let requests = 0;
  const stopping = new AbortController();
  const { url, token } = await serve((request, response) => {
    if (++requests === 1) request.destroy();
    else if (requests === 2) response.end('{"status":"completed"}');
    else stopping.abort(new Error('Enough.'));
  });
  const host = makeHost();
  host.enter();
  host.write({ 'home/.config/codex-devpod/transcription-token': `\ufeff${token}\r\n` });
  const client = await reachTranscriber({ 'transcription-service-url': url }, { signal: stopping.signal });
  expect(await client.status('a', 5)).toEqual({ status: 'completed' });
  await expect(client.status('a', 5)).rejects.toThrow('Enough.');
});

it('sends no token to another machine in the clear, unless told to', () => {
  makeHost().enter();
  const endpoint = (url, more = {}) => serviceEndpoint({ 'transcription-service-url': url, ...more });
  expect(() => endpoint('https://gpu.example')).toThrow('needs a token');
  vi.stubEnv('CODEX_DEVPOD_TRANSCRIPTION_TOKEN', 'secret');
  expect(endpoint('HTTPS://gpu.example/whisper/')).toEqual({ url: 'https://gpu.example/whisper', token: 'secret' });
  for (const host of ['gpu.example', '127.0.0.1.example'])
    expect(() => endpoint(`http://${host}`)).toThrow('unencrypted');
  expect(endpoint('http://gpu.example', { 'transcription-plain-http': true }).url).toBe('http://gpu.example');
  for (const url of ['gpu.example:8765', 'https://me:pw@gpu.example'])
    expect(() => endpoint(url)).toThrow('must be an http');
});

it.for([
  ['NVIDIA GeForce RTX 4090, 550.54.14, 8.9', 'the NVIDIA driver is 550.54.14, and CUDA needs 580'],
  ['NVIDIA GeForce GTX 1080, 580.65.06, 6.1', 'the NVIDIA GeForce GTX 1080 is too old for CUDA 13'],
  ['NVIDIA GeForce GTX 1080, 580.65.06, 6.1\nTesla T4, 580.65.06, 7.5', undefined],
])('knows without the CUDA image whether it can use %j', async ([cards, problem]) => {
  const host = makeHost();
  host.enter();
  host.write({ 'bin/nvidia-smi': `#!/bin/sh\necho "${cards}"\n` }, 0o755);
  expect(await whyNoNvidia(true)).toBe(problem);
});
