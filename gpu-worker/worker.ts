import path from 'node:path';
import { hasCode, messageOf } from '../lib/system/errors.ts';
import { withTracks } from './audio.ts';
import type { EngineSupervisor } from './engine.ts';
import { spokenText } from './formats.ts';
import type { JobQueue } from './queue.ts';
import type { RunningEngine } from './recognition.ts';
import { workerRefusalOf } from './refusals.ts';
import type { JobStore, StoredJob } from './store.ts';
import { speechOfTracks } from './tracks.ts';
import { emptyResult, transcribePiece } from './transcribe.ts';

export interface WorkerParts {
  modelName: string;
  engine: EngineSupervisor;
  queue: JobQueue;
  store: JobStore;
}

const PREVIEW_CHARACTERS = 200;

/** Runs jobs one at a time, in order of arrival. Rejects only if their state cannot be saved. */
export async function runJobs(worker: WorkerParts): Promise<never> {
  const { engine, queue } = worker;
  for (;;) {
    await queue.arrival();
    const running = await engine.loaded();
    const taken = queue.take();
    if (!taken) continue;
    try {
      await runJob(worker, running, taken.job, taken.signal);
    } catch (error) {
      if (taken.signal.aborted) continue;
      if (hasCode(error, 'engine-crashed', 'decoder-crashed')) queue.retry(taken.job, messageOf(error));
      else queue.end(taken.job, { state: 'failed', failure: workerRefusalOf(error) });
    }
  }
}

async function runJob(worker: WorkerParts, engine: RunningEngine, job: StoredJob, signal: AbortSignal): Promise<void> {
  const { queue, store } = worker;
  await withTracks(store.audioOf(job), path.join(store.scratch, 'samples'), signal, async (tracks) => {
    const audio = await speechOfTracks(tracks, engine, signal);
    const onProgress = (share: number): void => {
      job.percent = Math.max(job.percent ?? 0, Math.min(Math.floor(share * 100), 99));
    };
    const transcription = { audio, options: job.options, engine, signal, onProgress };
    let result = store.resultSoFar(job) ?? emptyResult(transcription, worker.modelName);
    job.seconds = result.seconds;
    onProgress(0);
    for (;;) {
      if (result.samplesDone < audio.sampleCount) result = await transcribePiece(transcription, result);
      signal.throwIfAborted();
      store.saveResult(job, result);
      if (result.samplesDone === audio.sampleCount) break;
      onProgress(result.samplesDone / audio.sampleCount);
      queue.update(job, { crashes: 0 });
    }
    queue.end(job, { state: 'completed', percent: 100, preview: previewOf(spokenText(result.segments)) });
  });
}

function previewOf(text: string): string {
  const characters = [...text];
  return characters.length > PREVIEW_CHARACTERS ? `${characters.slice(0, PREVIEW_CHARACTERS).join('')}...` : text;
}
