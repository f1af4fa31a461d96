import { createOpenAI } from '@ai-sdk/openai';
import { experimental_transcribe as transcribe } from 'ai';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { childrenOf, listenersOf } from '../support/processes.ts';
import { sileroModel, speechClips, wordErrorRate } from '../support/whisper.ts';
import { TOKEN, useWorkers } from './running-worker.ts';

const { root, start } = useWorkers({ hasOnnxRuntime: false });

test('by default whisper.cpp opens no port, keeps the prompt out of the process list, and may crash', async () => {
  const [clip] = speechClips();
  const worker = await start('data', '--vad-model', await sileroModel());
  await worker.submit(readFileSync(clip.file), { job_id: 'clip', prompt: 'Walrus,\n--translate' });
  const patience = { timeout: 90_000, interval: 25 };
  await expect.poll(() => worker.call('/status/clip'), patience).toMatchObject({ status: 'processing' });
  await expect.poll(worker.engine, patience).toBeDefined();
  const engine = worker.engine();
  process.kill(engine, 'SIGSTOP');
  const family = [worker.child.pid, ...childrenOf(worker.child.pid)];
  const [listeners, commands] = [listenersOf(family), execFileSync('ps', ['-ww', '-o', 'args=', '-p', family.join()])];
  process.kill(engine, 'SIGKILL');
  expect(listeners).toEqual([new URL(worker.url).host]);
  expect(String(commands)).not.toContain('Walrus');

  expect(await worker.ending('clip')).toMatchObject({ status: 'completed' });
  const { text, language, segments } = JSON.parse(await worker.download('clip', 'json'));
  expect(wordErrorRate(clip.text, text), text).toBeLessThanOrEqual(0.25);
  expect(language).toBe('en');
  expect(segments.at(-1).end).toBeGreaterThan(clip.seconds / 2);
});

test('it takes over from an ONNX Runtime that does not load, and when resident has no route to guess', async () => {
  const [clip] = speechClips();
  const worker = await start('resident', '--resident', '--onnx-runtime', root);
  const model = createOpenAI({ baseURL: `${worker.url}/v1`, apiKey: TOKEN }).transcription('whisper-1');
  const providerOptions = { openai: { language: 'en', timestampGranularities: ['segment'] } };
  const { text, responses } = await transcribe({ model, audio: readFileSync(clip.file), providerOptions });
  expect(responses[0].body.segments[0].avg_logprob).toBeLessThan(0);
  expect(wordErrorRate(clip.text, text), text).toBeLessThanOrEqual(0.25);
  expect(await worker.call('/health')).toMatchObject({ engine: 'whisper.cpp' });
  const [address] = listenersOf([worker.engine()]);
  expect(address).toMatch(/^127\.0\.0\.1:/);
  expect((await fetch(`http://${address}/health`)).status).toBe(404);
  expect((await fetch(`http://${address}/inference`, { method: 'POST', body: new FormData() })).ok).toBe(false);
});
