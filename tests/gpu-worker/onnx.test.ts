import { Tokenizer } from '@huggingface/tokenizers';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { openSync, readFileSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { afterAttempt, judge, windowOver } from '../../gpu-worker/onnx/attempts.ts';
import { readWhisper } from '../../gpu-worker/onnx/model-file.ts';
import { Vocabulary } from '../../gpu-worker/onnx/vocabulary.ts';
import { toWav } from '../../gpu-worker/wav.ts';
import { findOnPath } from '../../lib/system/processes.ts';
import { ONNX_VERSION } from '../../lib/transcription/onnx-runtime.ts';
import { fetchFile } from '../support/ggml.ts';
import { ROOT } from '../support/host.ts';
import { samplesOfClip, sileroModel, speechClips, whisperModel, wordErrorRate } from '../support/whisper.ts';
import { useWorkers } from './running-worker.ts';

const { root, start, encode } = useWorkers();
const clips = speechClips();
const tiny = readWhisper(openSync(await whisperModel(), 'r'));
const vocabulary = new Vocabulary(tiny);
const tokensOf = (text) => vocabulary.opening(text, 999).slice(1, -1);
const transcriptOf = async (worker, ...args) =>
  JSON.parse(await worker.download((await worker.transcribe(...args)).job_id, 'json'));

function quantized(model, type) {
  const file = path.join(root, `${type}.bin`);
  const program = path.join(path.dirname(realpathSync(findOnPath('whisper-server'))), 'whisper-quantize');
  execFileSync(program, [model, file, type], { stdio: 'ignore' });
  return file;
}

test('speech with long pauses is packed into a batch of windows, and each sentence keeps its time', async () => {
  const worker = await start('long', '--vad-model', await sileroModel());
  const spoken = [...clips, ...clips.toReversed(), ...clips];
  const samples = new Int16Array(spoken.length * 15 * 16_000);
  spoken.forEach((clip, index) => samples.set(samplesOfClip(clip), (index * 15 + 3) * 16_000));
  const { text, segments, language } = await transcriptOf(worker, toWav(samples));
  expect(language).toBe('en');
  expect(wordErrorRate(spoken.map((clip) => clip.text).join(' '), text), text).toBeLessThan(0.3);
  const starts = segments.map((segment) => segment.start);
  expect(starts).toEqual(starts.toSorted((a, b) => a - b));
  for (const [index, clip] of spoken.entries()) {
    const middle = index * 15 + 3 + clip.seconds / 2;
    const there = segments.filter(({ start, end }) => start < middle + 1 && end > middle - 1);
    const heard = there.map((segment) => segment.text.toLowerCase()).join(' ');
    const words = clip.text.split(' ');
    expect(words.filter((word) => heard.includes(word)).length, `${middle}: ${heard}`).toBeGreaterThan(
      words.length / 3,
    );
  }
});

test('French is detected, and a prompt guides the spelling', async () => {
  const worker = await start('french');
  const french = encode('french.wav', '-i', '/usr/share/asterisk/sounds/fr_CA_f_June/conf-getpin.g722');
  expect(await transcriptOf(worker, french)).toMatchObject({
    language: 'fr',
    text: expect.stringMatching(/conférence/),
  });
  const audio = readFileSync(clips.find(({ text }) => text.includes('dashwood')).file);
  expect((await transcriptOf(worker, audio)).text).not.toContain('Jon ');
  expect((await transcriptOf(worker, audio, { prompt: 'Jon has come. We spoke of Jon at dinner.' })).text).toContain(
    'Jon ',
  );
});

test.for([
  ['q8_0', 0.01],
  ['q5_0', 0.06],
  ['q5_1', 0.06],
  ['q4_0', 0.12],
  ['q4_1', 0.12],
])("reads the weights that whisper.cpp's quantizer writes as %s", async ([type, mostError]) => {
  const name = 'encoder.blocks.1.mlp.0.weight';
  const { values, shape } = readWhisper(openSync(quantized(await whisperModel(), type), 'r')).tensor(name);
  const exact = tiny.tensor(name);
  const size = (numbers) => Math.sqrt(numbers.reduce((sum, value) => sum + value ** 2, 0));
  const error = size(values.map((value, at) => value - exact.values[at])) / size(exact.values);
  expect(shape).toEqual(exact.shape);
  expect(error).toBeGreaterThan(0);
  expect(error).toBeLessThan(mostError);
});

test("a prompt gets the tokens that Whisper's own tokenizer gives it", async () => {
  const tokenizer = new Tokenizer(JSON.parse(String(await fetchFile('openai/whisper-tiny', 'tokenizer.json'))), {});
  const word = fc.oneof(
    fc.lorem(),
    fc.constantFrom("it's", 'Zürich', '東京', '3.14', 'Ёж'),
    fc.string({ unit: 'grapheme' }),
  );
  const property = fc.property(fc.array(word), (words) => {
    const text = `Say ${words.join(' ')}.`;
    expect(tokensOf(text)).toEqual(tokenizer.encode(` ${text}`, { add_special_tokens: false }).ids);
  });
  fc.assert(property, { seed: 21, numRuns: 100 });
});

test('a loop is tried in the whole window and then hotter, and is cut out if it stays', () => {
  const tokens = [vocabulary.firstTimestamp, ...tokensOf(`It was${' so'.repeat(49)}`)];
  const draft = { tokens, averageLogProbability: -0.1, noSpeechProbability: 0, ending: 'loop' };
  const tried = [];
  let next = windowOver({ from: 0, to: 80_000 }, 0);
  for (; next.frames; next = afterAttempt(next, judge(draft, next, vocabulary)))
    tried.push([next.frames, +next.temperature.toFixed(1)]);
  expect(tried).toEqual([[512, 0], ...[0, 0.3, 0.6, 0.9].map((temperature) => [1500, temperature])]);
  expect(next.segments).toMatchObject([{ text: ' It was so', from: 0, to: 80_000 }]);
});

test('words are dropped if they begin after the audio, or if Whisper doubts both them and the speech', () => {
  const at = (seconds) => vocabulary.firstTimestamp + seconds * 50;
  const tokens = [at(0), ...tokensOf('Hello.'), at(2), at(4), ...tokensOf('Thank you.'), at(6)];
  const heard = (averageLogProbability, noSpeechProbability) =>
    judge(
      { tokens, averageLogProbability, noSpeechProbability, ending: 'whole' },
      windowOver({ from: 0, to: 48_000 }, 0),
      vocabulary,
    ).segments.map(({ text }) => text);
  expect([heard(-0.2, 0.9), heard(-1.5, 0.9)]).toEqual([[' Hello.'], []]);
});

test('the image and the types have the version of ONNX Runtime that is fetched', () => {
  expect(readFileSync(`${ROOT}/gpu-worker/Dockerfile`, 'utf8')).toContain(`onnxruntime-node@${ONNX_VERSION} `);
  expect(JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8')).devDependencies['onnxruntime-common']).toBe(
    ONNX_VERSION,
  );
});
