import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gpuIn } from '../../gpu-worker/whisper-cpp/log.ts';
import { render, spokenText } from '../../gpu-worker/formats.ts';
import { languageCode } from '../../gpu-worker/languages.ts';

const awkward = fc.constantFrom('\n\n', '\r\n', '-', '>', ' --> ', '<b>', '&lt;', '\u2028', '\0', 'é', '語', '1');
const texts = fc.array(
  fc.string({ unit: awkward }).map((text) => `${text}x`),
  { minLength: 1 },
);

test('whatever is said stays the text of its own cue', () => {
  const property = fc.property(texts, (said) => {
    const segments = said.map((text, index) => ({ start: 3599.9996 + index, end: 3601 + index, text }));
    const as = (format) => render(format, {}, { segments });
    const [srt, vtt] = [as('srt'), as('vtt')].map((file) => file.split('\n\n').slice(0, -1));
    expect(srt[0]).toMatch(/^1\n01:00:00,000 --> 01:00:01,000\n/);
    expect(srt.map((cue) => /^(\d+)\n.* --> .*\n(?!.*-->).+$/.exec(cue)[1])).toEqual(said.map((_, at) => `${at + 1}`));
    const unescaped = vtt
      .slice(1)
      .map((cue) => /^.* --> .*\n([^<>\n]+)$/.exec(cue)[1])
      .map((text) => text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&'));
    expect(unescaped).toEqual(JSON.parse(as('json')).segments.map(({ text }) => text));
  });
  fc.assert(property, { seed: 6 });
});

test('segments are joined with the spaces that their language has', () => {
  expect(spokenText([{ text: ' Over.' }, { text: ' Out.' }])).toBe('Over. Out.');
  expect(spokenText([{ text: '了解。' }, { text: 'どうぞ。' }])).toBe('了解。どうぞ。');
});

test('a language is known by its code, locale or name', () => {
  const spellings = ['DE', 'pt-BR', 'English', 'myanmar', 'haitian creole', 'xx'];
  expect(spellings.map(languageCode)).toEqual(['de', 'pt', 'en', 'my', 'ht', undefined]);
});

test("the GPU is the one that the engine's log says it uses", () => {
  const found = '  Device 0: NVIDIA H100, compute capability 9.0, VMM: yes\n';
  const [using, none, failed] = ['using CUDA0 backend', 'no GPU found', 'failed to initialize CUDA0 backend'].map(
    (words) => `whisper_backend_init_gpu: ${words}\n`,
  );
  expect(gpuIn(found + using + none)).toBe('CUDA0 (NVIDIA H100)');
  expect(gpuIn(found + none)).toBeUndefined();
  expect(gpuIn(found + using + failed)).toBeUndefined();
});
