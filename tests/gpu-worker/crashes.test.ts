import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { toWav } from '../../gpu-worker/wav.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { samplesOfClip, speechClips, wordErrorRate } from '../support/whisper.ts';
import { useWorkers } from './running-worker.ts';

const { start } = useWorkers();
const [first] = speechClips();
const PATIENT = { timeout: 90_000, interval: 25 };
const PIECE_SECONDS = 330;

test('killing the engine, and then the worker, in the middle of a job still ends in its transcript', async () => {
  const samples = new Int16Array((PIECE_SECONDS + 80) * 16_000);
  samples.set(samplesOfClip(first));
  const later = [2, 12, 22, 32, 42, 52, 62, 72].map((seconds, index) => ({ seconds, clip: speechClips()[index % 5] }));
  for (const { seconds, clip } of later) samples.set(samplesOfClip(clip), (PIECE_SECONDS + seconds) * 16_000);
  let worker = await start('data');
  await worker.call('/health?wait=60');
  process.kill(worker.engine(), 'SIGSTOP');
  await worker.submit(toWav(samples), { job_id: 'long', language: 'en' });
  await worker.submit(toWav(new Int16Array(16_000)), { job_id: 'behind' });
  await expect.poll(() => worker.call('/status/long'), PATIENT).toMatchObject({ status: 'processing' });
  process.kill(worker.engine(), 'SIGKILL');

  const findings = () => readdirSync(worker.data, { recursive: true }).filter((name) => name.endsWith('findings.json'));
  await expect.poll(findings, PATIENT).toHaveLength(1);
  expect(await worker.call('/status/long')).toMatchObject({ status: 'processing', percent: expect.any(Number) });
  const children = childrenOf(worker.child.pid);
  worker.child.kill('SIGKILL');
  expect((await worker.exited).log).toContain('Job long was interrupted. ONNX Runtime failed');
  await expect.poll(() => stillRunning(children), PATIENT).toEqual([]);

  // A mark on the finished piece shows that it is not heard again.
  const saved = path.join(worker.data, findings()[0]);
  writeFileSync(saved, readFileSync(saved, 'utf8').replace('young man', 'YOUNG MAN'));
  worker = await start('data');
  expect(await worker.ending('behind')).toMatchObject({ status: 'completed' });
  const { text, segments } = JSON.parse(await worker.download('long', 'json'));
  expect(
    wordErrorRate([first, ...later.map(({ clip }) => clip)].map((clip) => clip.text).join(' '), text),
    text,
  ).toBeLessThan(0.3);
  expect(text).toContain('YOUNG MAN');
  expect(segments.at(-1).end).toBeGreaterThan(PIECE_SECONDS + 74);
});
