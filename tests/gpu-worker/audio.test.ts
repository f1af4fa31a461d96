import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { LIMITS } from '../../gpu-worker/api.ts';
import { withTracks } from '../../gpu-worker/audio.ts';
import { lastPause, speechTimes } from '../../gpu-worker/speech.ts';
import { wavHeader } from '../../gpu-worker/wav.ts';
import { hasRepeat } from '../../gpu-worker/window-length.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { speechClips } from '../support/whisper.ts';
import { useWorkers } from './running-worker.ts';

const { root, encode } = useWorkers();
const clips = speechClips();
const [clip] = clips;
const upload = path.join(root, 'upload');
const open = () =>
  withTracks(upload, path.join(root, 'samples'), new AbortController().signal, ([audio]) => audio.read(0, Infinity));
const generate = (graph) => samplesOf(encode('made.wav', '-filter_complex', graph, '-ar', '16000', '-bitexact'));

async function samplesOf(bytes) {
  writeFileSync(upload, bytes);
  return open();
}

test('runs no ffmpeg from the current folder', async () => {
  writeFileSync(path.join(root, 'ffmpeg'), '#!/bin/sh\nexit 9\n', { mode: 0o755 });
  const mp3 = encode('b.mp3', '-i', clip.file);
  const env = { ...caller().env, PATH: `.:${caller().env.PATH}` };
  expect(await actFor({ ...caller(), env, cwd: () => root }, () => samplesOf(mp3))).not.toHaveLength(0);
});

test.each([
  ['a.mp3'],
  ['a.m4a', '-ac', '2', '-ar', '44100'],
  ['a.opus'],
  ['a.webm'],
  ['a.flac'],
  ['g726.wav', '-ar', '8000', '-c:a', 'g726'],
])('%s is read whole', async (name, ...options) => {
  const samples = await samplesOf(encode(name, '-i', clip.file, ...options));
  expect(samples.length / 16_000).toBeCloseTo(clip.seconds, 0);
  expect(speechTimes(samples)).not.toEqual([]);
});

test('a recording that was cut off is read as far as it goes, whatever its header says', async () => {
  const data = readFileSync(clip.file).subarray(44);
  const whole = await samplesOf(readFileSync(clip.file));
  for (const claimed of [0, 3200, data.length * 2]) {
    expect(Buffer.from((await samplesOf(Buffer.concat([wavHeader(claimed), data]))).buffer).equals(data)).toBe(true);
  }
  for (const name of ['cut.mp3', 'cut.flac']) {
    const bytes = encode(name, '-i', clip.file);
    expect((await samplesOf(bytes.subarray(0, bytes.length * 0.8))).length).toBeGreaterThan(whole.length / 2);
  }
});

test('a picture, and audio above the limit, are refused', async () => {
  const picture = encode('a.png', '-f', 'lavfi', '-i', 'color', '-frames:v', '1');
  await expect(samplesOf(picture)).rejects.toMatchObject({ code: 'not-audio' });
  const bytes = (LIMITS.audioSeconds + 1) * 32_000;
  writeFileSync(upload, wavHeader(bytes));
  truncateSync(upload, 44 + bytes);
  await expect(open()).rejects.toMatchObject({ code: 'too-long' });
});

test.each([
  ['white noise', 'anoisesrc=d=60:r=16000:seed=1'],
  ['brown noise', 'anoisesrc=d=60:r=16000:c=brown:seed=2'],
  ['fading radio static', 'anoisesrc=d=60:r=16000:seed=3,highpass=300,lowpass=3000,tremolo=f=1:d=0.7'],
  ['bursts of squelch', String.raw`aevalsrc=(random(0)-0.5)*lt(mod(t\,1.3)\,0.4):d=20:s=16000`],
  ['hum', 'aevalsrc=0.3*sin(2*PI*50*t)+0.1*sin(2*PI*150*t)+0.01*random(0):d=20:s=16000'],
  ['a tone', 'sine=1000:d=5'],
])('%s is not speech', async (_, graph) => {
  expect(speechTimes(await generate(graph))).toEqual([]);
});

test('speech is found when it is faint, short, or under noise as loud as itself', async () => {
  const noise = await generate('anoisesrc=d=8:r=16000:a=0.5:seed=4');
  const level = (samples) => Math.sqrt(samples.reduce((sum, value) => sum + value ** 2, 0) / samples.length);
  for (const { file } of clips) {
    const samples = await samplesOf(readFileSync(file));
    const gain = level(samples) / level(noise);
    expect(speechTimes(samples.map((value) => value / 100))).not.toEqual([]);
    expect(speechTimes(samples.subarray(8000, 16_000))).not.toEqual([]);
    expect(speechTimes(samples.map((value, at) => (value + noise[at] * gain) / 2))).not.toEqual([]);
  }
});

test('long audio is cut in a pause', async () => {
  const speech = await samplesOf(readFileSync(clips.at(-1).file));
  const samples = Int16Array.from({ length: 60 * 16_000 }, (_, at) => speech[8000 + (at % 96_000)]);
  samples.fill(0, 55 * 16_000, 55.6 * 16_000);
  expect(lastPause(samples, 8) / 16_000).toBeCloseTo(55.3, 0.5);
});

test('a phrase said twice is noticed, within a segment or across two', () => {
  const repeats = (...texts) => hasRepeat(texts.map((text) => ({ text })));
  expect(repeats(' "He was not here," he was not here.')).toBe(true);
  expect(repeats(' Say again.', ' Say again!')).toBe(true);
  expect(repeats(' He was not here, and he was not there.', ' No, no.')).toBe(false);
});
