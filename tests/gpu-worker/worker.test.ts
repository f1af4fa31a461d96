import { createOpenAI } from '@ai-sdk/openai';
import { experimental_transcribe as transcribe } from 'ai';
import fc from 'fast-check';
import { once } from 'node:events';
import { createReadStream, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import path from 'node:path';
import OpenAI, { toFile } from 'openai';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { JOB_ID, LIMITS } from '../../gpu-worker/api.ts';
import { toWav } from '../../gpu-worker/wav.ts';
import { listenersOf } from '../support/processes.ts';
import { sileroModel, speechClips, wordErrorRate } from '../support/whisper.ts';
import { TOKEN, useWorkers } from './running-worker.ts';

const { root, start, launch, encode } = useWorkers();
const [clip] = speechClips();
const speech = readFileSync(clip.file);
const silence = toWav(new Int16Array(16_000));
const noise = (color) => encode('noise.wav', '-f', 'lavfi', '-i', `anoisesrc=d=3:c=${color}:a=0.3:seed=1`);
const scratch = () => readdirSync(path.join(worker.data, 'scratch'));
let worker;

function pauseEngine() {
  const engine = worker.engine();
  process.kill(engine, 'SIGSTOP');
  return () => process.kill(engine, 'SIGCONT');
}

beforeAll(async () => {
  worker = await start('shared');
});

test('health says that the model is loading, and then names the device', async () => {
  expect(await worker.call('/health')).toMatchObject({ status: 'ok', model_loaded: false, device: null });
  const loaded = {
    model_loaded: true,
    model_name: 'tiny',
    engine: 'ONNX Runtime',
    gpu_available: false,
    device: 'CPU',
    uptime: 'running',
  };
  expect(await worker.call('/health?wait=60')).toMatchObject(loaded);
});

test('a telephone recording is transcribed, in every format, while health answers', async () => {
  const audio = encode('phone.wav', '-i', clip.file, '-ar', '8000', '-c:a', 'pcm_mulaw');
  const fields = { job_id: 'phone', model: 'whisper-1' };
  const goOn = pauseEngine();
  expect(await worker.submit(audio, fields, 'appel téléphonique.wav')).toMatchObject({
    success: true,
    job_id: 'phone',
    status: 'queued',
  });
  expect(await worker.call('/health')).toMatchObject({ queue: { processing: 1 } });
  expect(await worker.call('/download/phone')).toMatchObject({ http: 409, status: 'processing' });
  goOn();

  const status = await worker.ending('phone');
  expect(status).toMatchObject({ status: 'completed', percent: 100, progress: '100% of 3 s' });
  const transcript = JSON.parse(await worker.download('phone', 'json'));
  const { text } = transcript;
  expect(wordErrorRate(clip.text, text), text).toBeLessThanOrEqual(0.25);
  expect(transcript).toMatchObject({ language: 'en', duration: 2.99, model: 'tiny', segments: [{ text }] });
  expect(status.transcript_preview).toBe(text);
  expect(await worker.download('phone', 'text')).toBe(`${text}\n`);
  expect(await worker.download('phone', 'srt')).toMatch(/^1\n00:00:00,\d{3} --> 00:00:02,\d{3}\n.+\n\n$/);
  expect(await worker.download('phone', 'vtt')).toMatch(/^WEBVTT\n\n00:00:00\.\d{3} --> 00:00:02\.\d{3}\n.+\n\n$/);
  const report = await (await worker.send('/download/phone')).text();
  expect(report).toContain('FILE: appel téléphonique.wav\nMODEL: tiny\n');
  expect(report).toMatch(/\(RMS AMPLITUDE\):\n\[(?=.*#)(?=.* )[ .:=*%$#]{60}\]\n0s {54}3\.0s\n/);
  expect(report).toContain(`0001 [0000.00s - 2.99s] ${text}\nEND OF TRANSMISSION STOP\n`);

  expect(await worker.submit(audio, fields)).toMatchObject({ http: 200, status: 'completed' });
  expect(await worker.submit(silence, fields)).toMatchObject({ http: 409, code: 'id-taken' });
  expect(await worker.ending('phone')).toEqual(status);
});

test("OpenAI's client gets transcripts and errors in its own shapes", async () => {
  const { transcriptions } = new OpenAI({ baseURL: `${worker.url}/v1`, apiKey: TOKEN, maxRetries: 0 }).audio;
  const { total } = (await worker.call('/health')).queue;
  const verbose = { response_format: 'verbose_json', timestamp_granularities: ['segment'], language: 'en' };
  const heard = await transcriptions.create({ file: createReadStream(clip.file), model: 'whisper-1', ...verbose });
  expect(heard).toMatchObject({ language: 'english', duration: 2.99, segments: [{ id: 0, text: heard.text }] });
  expect(wordErrorRate(clip.text, heard.text), heard.text).toBeLessThanOrEqual(0.25);

  const create = async (bytes, more) => transcriptions.create({ file: await toFile(bytes), model: 'tiny', ...more });
  expect(await create(silence)).toMatchObject({ text: '' });
  expect(await create(silence, { response_format: 'vtt' })).toBe('WEBVTT\n\n');
  await expect(create(Buffer.from('words'))).rejects.toMatchObject({ status: 400, code: 'not-audio' });
  for (const more of [{ stream: true }, { timestamp_granularities: ['segment', 'word'] }, { include: ['logprobs'] }]) {
    await expect(create(silence, more)).rejects.toThrow(/^400 .* is not supported\. Use/);
  }
  expect((await worker.call('/health')).queue.total).toBe(total);
});

test("the AI SDK accepts verbose_json, whose segments have OpenAI's fields", async () => {
  const model = createOpenAI({ baseURL: `${worker.url}/v1`, apiKey: TOKEN }).transcription('whisper-1');
  const providerOptions = { openai: { timestampGranularities: ['segment'] } };
  const heard = await transcribe({ model, audio: speech, providerOptions, maxRetries: 0 });
  expect(heard).toMatchObject({ language: 'en', durationInSeconds: 2.99, segments: [{ text: heard.text }] });
  const [segment] = heard.responses[0].body.segments;
  expect(segment).toMatchObject({ seek: 0, temperature: 0, tokens: expect.arrayContaining([expect.any(Number)]) });
  expect(segment.avg_logprob).toBeLessThan(0);
  expect(segment.no_speech_prob).toBeLessThan(0.5);
});

test('a recording with several tracks gives its speech, whichever is first, default or undecodable', async () => {
  const other = speechClips()[1];
  const heardIn = async (audio) => (await worker.transcribe(audio, { language: 'en' })).transcript_preview;
  const withTracks = (name, ...inputs) =>
    encode(
      name,
      ...inputs.flat(),
      ...inputs.flatMap((_, index) => ['-map', `${index}:a`]),
      '-disposition:a:0',
      '0',
      '-disposition:a:1',
      'default',
      '-c:a:1',
      'pcm_s16be',
    );
  const [voice, hiss] = [
    ['-i', clip.file],
    ['-f', 'lavfi', '-i', 'anoisesrc=d=3:a=0.5:seed=1'],
  ];
  // This labels the second track with Apple's spatial codec, which ffmpeg cannot decode.
  const spatial = Buffer.from(
    withTracks('a.mov', voice, voice)
      .toString('latin1')
      .replace(/twos(?=\0{6})/, 'apac'),
    'latin1',
  );
  expect(spatial.includes('apac')).toBe(true);
  const dubbed = withTracks('d.mkv', ['-t', '3', '-i', other.file], voice);
  for (const audio of [spatial, withTracks('b.mkv', voice, hiss), withTracks('c.mkv', hiss, hiss, voice), dubbed])
    expect(wordErrorRate(clip.text, await heardIn(audio))).toBeLessThanOrEqual(0.25);

  encode('answer.wav', '-i', other.file, '-af', 'adelay=5000');
  const call = await heardIn(withTracks('call.mkv', voice, ['-i', path.join(root, 'answer.wav')]));
  expect(wordErrorRate(`${clip.text} ${other.text}`, call), call).toBeLessThan(0.3);
  const film = encode('film.mp4', '-f', 'lavfi', '-i', 'color=d=1');
  expect(await worker.transcribe(film)).toMatchObject({
    code: 'not-audio',
    error: expect.stringContaining('no audio track'),
  });
});

test('silence and static give an empty transcript', async () => {
  for (const audio of [silence, noise('white'), toWav(new Int16Array(0))]) {
    const { job_id, status } = await worker.transcribe(audio);
    expect(status).toBe('completed');
    expect(JSON.parse(await worker.download(job_id, 'json'))).toMatchObject({ text: '', segments: [], language: null });
  }
});

test('with Silero too, which keeps the times of speech that starts late', async () => {
  const silero = await start('silero', '--vad-model', await sileroModel());
  for (const audio of [silence, noise('pink')]) {
    expect(await silero.transcribe(audio)).toMatchObject({ status: 'completed', transcript_preview: '' });
  }
  const { job_id } = await silero.transcribe(encode('late.wav', '-i', clip.file, '-af', 'adelay=2000'), {
    language: 'en',
  });
  const { text, segments } = JSON.parse(await silero.download(job_id, 'json'));
  expect(text).toMatch(/^He was not.* young man/);
  expect(segments[0].start).toBeGreaterThan(1.5);
  silero.child.kill();
  expect(await silero.exited).toMatchObject({ status: 0 });
});

test('what is not audio fails clearly, and a playlist reaches no file or server', async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(String(requests++))).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  encode('other.mp3', '-i', clip.file);
  const playlist = (target) => `#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n${target}\n#EXT-X-ENDLIST\n`;
  const texts = [
    'Not a recording.',
    playlist(path.join(root, 'other.mp3')),
    playlist(`http://127.0.0.1:${server.address().port}/other.mp3`),
    'ffconcat version 1.0\nfile audio\n',
  ];
  for (const text of texts) {
    const status = await worker.transcribe(text, {}, 'list.m3u8');
    expect(status).toMatchObject({ status: 'failed', code: 'not-audio', fix: expect.stringContaining('plays') });
    expect(status.error).not.toContain(root);
    expect(await worker.call(`/download/${status.job_id}`)).toMatchObject({ http: 409, error: status.error });
  }
  expect(requests).toBe(0);
});

test.each([
  [undefined, {}, 'no file'],
  ['', {}, 'empty'],
  [silence, { model: 'large-v3' }, 'loaded model is tiny'],
  [silence, { callback_url: 'http://127.0.0.1/done' }, 'callback_url'],
  [silence, { language: 'klingon' }, 'no language klingon'],
  [silence, { langauge: 'en' }, 'langauge is not supported'],
  [silence, { temperature: 'hot' }, 'temperature'],
  [silence, { prompt: 'a'.repeat(1001) }, 'longer than 1000'],
  [silence, { job_id: '../up' }, 'valid job id'],
  [silence, { second: new Blob(['more']) }, 'more than one file'],
])('a bad form is refused, and nothing of it is kept: %#', async (audio, fields, words) => {
  expect(await worker.submit(audio, fields)).toMatchObject({ http: 400, error: expect.stringContaining(words) });
  expect(scratch()).toEqual([]);
});

test('an upload goes to disk as it arrives, and is dropped if it breaks off or is too large', async () => {
  const begin = (length) => {
    const type = 'multipart/form-data; boundary=b';
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': type, 'content-length': length };
    const upload = request(`${worker.url}/transcribe`, { method: 'POST', headers }).on('error', () => {});
    upload.write(`--b\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n${'a'.repeat(100_000)}`);
    return upload;
  };
  const broken = begin(1e6);
  await expect.poll(scratch, { timeout: 30_000 }).toHaveLength(1);
  broken.destroy();
  await expect.poll(scratch, { timeout: 30_000 }).toEqual([]);
  const large = begin(LIMITS.uploadBytes * 2);
  expect((await once(large, 'response'))[0].statusCode).toBe(413);
  large.destroy();
  expect(await worker.call('/transcribe', { method: 'POST', body: silence })).toMatchObject({ http: 400 });
});

test('any id is kept or refused, and any file name is only shown', async () => {
  const ids = fc.oneof(fc.stringMatching(JOB_ID), fc.string({ unit: fc.constantFrom(...'aA./\\%\0é-') }));
  const names = fc.string({ unit: 'grapheme', minLength: 1 }).map((name) => `../../${name}\u009b2J.wav`);
  const property = fc.asyncProperty(ids, names, async (id, name) => {
    const { http, job_id } = await worker.submit(silence, { job_id: id }, name);
    expect(http).toBe(id === '' || JOB_ID.test(id) ? 200 : 400);
    if (http !== 200) return;
    expect(await worker.ending(job_id)).toMatchObject({ job_id: id || job_id, status: 'completed' });
    expect(await worker.download(job_id, 'report')).toMatch(/\nFILE: [^/\p{Cc}]*wav\nMODEL/u);
    await worker.call(`/jobs/${job_id}`, { method: 'DELETE' });
    expect(await worker.ending(job_id)).toMatchObject({ http: 404, code: 'unknown-job' });
  });
  await fc.assert(property, { seed: 6, numRuns: 30 });
  expect(readdirSync(worker.data).sort()).toEqual(['jobs', 'owner', 'scratch']);
});

test('a job is cancelled while it waits or runs, and the engine stays', async () => {
  const engine = worker.engine();
  const goOn = pauseEngine();
  for (const job_id of ['running', 'waiting']) await worker.submit(speech, { job_id });
  for (const id of ['waiting', 'running']) {
    expect(await worker.call(`/jobs/${id}`, { method: 'DELETE' })).toMatchObject({ status: 'cancelled' });
  }
  goOn();
  expect(await worker.transcribe(silence)).toMatchObject({ status: 'completed', transcript_preview: '' });
  expect(await worker.ending('running')).toMatchObject({ status: 'cancelled' });
  expect(worker.engine()).toBe(engine);
  expect(readdirSync(worker.data, { recursive: true }).filter((file) => file.endsWith('audio'))).toEqual([]);
});

test('every route needs the token and refuses a page, and the engine opens no port', async () => {
  const routes = ['GET /health', 'GET /status/phone', 'GET /download/phone', 'DELETE /jobs/phone', 'POST /transcribe'];
  for (const [method, route] of [...routes, 'POST /v1/audio/transcriptions'].map((line) => line.split(' '))) {
    for (const headers of [{ authorization: '' }, { authorization: 'Bearer wrong' }, { origin: 'http://localhost' }]) {
      expect((await worker.send(route, { method, headers })).status).toBe(401);
    }
  }
  expect(listenersOf([worker.engine()])).toEqual([]);
});

test('it does not start on a folder in use, with wrong usage or with a broken model', async () => {
  const outcome = async (...args) => (await launch(...args)).exited;
  expect(await outcome('shared')).toMatchObject({ status: 1, log: expect.stringContaining('Another worker') });
  expect(await outcome('other', '--port', 'any')).toMatchObject({
    status: 2,
    log: expect.stringContaining('--port cannot be'),
  });
  writeFileSync(path.join(root, 'broken.bin'), 'not a model');
  const { status, log } = await outcome('other', '--model', path.join(root, 'broken.bin'));
  expect({ status, log }).toEqual({ status: 1, log: expect.stringMatching(/Cannot load .*broken\.bin.*failed to/) });
});
