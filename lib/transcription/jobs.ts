import { randomUUID } from 'node:crypto';
import { type Format, hasEnded, type JobStatus } from '../../gpu-worker/api.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { waitAtMost } from '../system/deadline.ts';
import { note, withProgress } from '../system/dialog.ts';
import { type AudioUpload, failureOf, type TranscriberClient } from './client.ts';

/** A job that ends sooner shows no progress. */
const QUIET_SECONDS = 2;
const CANCEL_WITHIN_MS = 3000;

/** Runs one job at a time, and leaves none behind on the worker. */
export class JobRunner {
  readonly #client: TranscriberClient;
  #current: string | undefined;
  #isInterrupted = false;

  constructor(client: TranscriberClient, cleanup: Cleanup) {
    this.#client = client;
    cleanup.add(() => {
      this.#isInterrupted = true;
      return this.#drop();
    });
  }

  /** Gives the transcript, or undefined once the clean-up has run. `file` names the recording in messages. */
  async transcribe(file: string, open: () => AudioUpload, format: Format): Promise<string | undefined> {
    if (this.#isInterrupted) return undefined;
    const jobId = (this.#current = randomUUID());
    try {
      await this.#client.submit({ ...open(), jobId });
      const job = await this.#awaitEnd(jobId, file);
      if (job.status !== 'completed') throw failureOf(job);
      if (!job.transcript_preview) note(`${file}: It has no speech.`);
      return await this.#client.download(jobId, format);
    } catch (error) {
      if (!this.#isInterrupted) throw error;
      return undefined;
    } finally {
      await this.#drop();
    }
  }

  async #awaitEnd(id: string, file: string): Promise<JobStatus> {
    let job = await this.#client.status(id, QUIET_SECONDS);
    if (hasEnded(job.status)) return job;
    return withProgress(`Transcribing ${file}`, async (progress) => {
      for (; !hasEnded(job.status); job = await this.#client.status(id, 1)) progress.update(job.progress ?? job.status);
      return job;
    });
  }

  async #drop(): Promise<void> {
    if (!this.#current) return;
    // Cancelling may fail: a job that never arrived is unknown to the worker, and one that is left expires.
    await waitAtMost(this.#client.cancel(this.#current), CANCEL_WITHIN_MS);
    this.#current = undefined;
  }
}
