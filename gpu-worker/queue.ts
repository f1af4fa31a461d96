import { EventEmitter, once } from 'node:events';
import { digestOf } from '../lib/system/digest.ts';
import { Failure } from '../lib/system/errors.ts';
import { hasEnded, LIMITS } from './api.ts';
import { log } from './log.ts';
import type { JobOptions } from './recognition.ts';
import type { JobStore, StoredJob } from './store.ts';
import type { Upload } from './upload.ts';

const CRASH_LIMIT = 3;
const DAY_MS = 24 * 3600_000;

/** The jobs and their changes of state. Each change is saved before it is announced. */
export class JobQueue {
  readonly #store: JobStore;
  /** In order of arrival. */
  readonly #jobs: Map<string, StoredJob>;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #current: { job: StoredJob; cancellation: AbortController } | undefined;

  constructor(store: JobStore) {
    this.#store = store;
    this.#jobs = new Map(store.load().map((job) => [job.id, job]));
    for (const job of this.all()) if (job.state === 'processing') this.retry(job, 'The worker was killed or crashed.');
    this.prune();
  }

  all(): StoredJob[] {
    return [...this.#jobs.values()];
  }

  get(id: string): StoredJob {
    const job = this.#jobs.get(id);
    if (job) return job;
    throw new Failure('unknown-job', 'There is no job with that id.', {
      fix: `Check the id. A job is forgotten ${LIMITS.keptDays} days after it ends.`,
    });
  }

  submit(id: string, { file, fileName, checksum }: Upload, options: JobOptions): StoredJob {
    const fingerprint = digestOf([checksum, options], 64);
    const earlier = this.#jobs.get(id);
    if (earlier && earlier.fingerprint !== fingerprint) {
      throw new Failure('id-taken', `The job ${id} has other audio or options.`, {
        fix: 'Choose another job_id, or leave it out.',
      });
    }
    if (earlier && earlier.state !== 'failed' && earlier.state !== 'cancelled') return earlier;
    if (this.all().filter(({ state }) => !hasEnded(state)).length >= LIMITS.unfinishedJobs) {
      throw new Failure('queue-full', `${LIMITS.unfinishedJobs} jobs are waiting.`, { fix: 'Try again later.' });
    }
    const job: StoredJob = { id, state: 'queued', fileName, fingerprint, options, createdAt: Date.now(), crashes: 0 };
    this.#store.add(job, file);
    this.#jobs.delete(id);
    this.#jobs.set(id, job);
    this.#events.emit('submitted');
    return job;
  }

  /** Resolves when there is a job to take. */
  async arrival(): Promise<void> {
    if (!this.#next()) await once(this.#events, 'submitted');
  }

  /** Starts the oldest waiting job. `signal` tells of its cancellation. */
  take(): { job: StoredJob; signal: AbortSignal } | undefined {
    const job = this.#next();
    if (!job) return undefined;
    this.#current = { job, cancellation: new AbortController() };
    this.update(job, { state: 'processing', startedAt: job.startedAt ?? Date.now() });
    return { job, signal: this.#current.cancellation.signal };
  }

  update(job: StoredJob, change: Partial<StoredJob>): void {
    this.#store.save({ ...job, ...change });
    Object.assign(job, change);
  }

  /** Queues a job again after a crash, unless the job seems to be the cause. */
  retry(job: StoredJob, reason: string): void {
    log(`Job ${job.id} was interrupted. ${reason}`);
    if (job.crashes + 1 < CRASH_LIMIT) return this.update(job, { state: 'queued', crashes: job.crashes + 1 });
    const error = `The job was interrupted ${CRASH_LIMIT} times at the same place. ${reason}`;
    const fix = "See the worker's log. If memory ran out, use a smaller model.";
    this.end(job, { state: 'failed', failure: { error, code: 'engine-crashed', fix } });
  }

  end(job: StoredJob, change: Partial<StoredJob>): void {
    this.update(job, { ...change, endedAt: Date.now() });
    this.#store.removeAudio(job);
    log(`Job ${job.id} ${job.state}. ${job.failure?.error ?? ''}`.trim());
    this.#events.emit(`ended ${job.id}`);
    if (this.#jobs.size > LIMITS.keptJobs) this.prune();
  }

  /** Resolves when the job has ended, or `signal` aborts. */
  async ending(job: StoredJob, signal: AbortSignal): Promise<void> {
    if (!hasEnded(job.state)) await once(this.#events, `ended ${job.id}`, { signal }).catch(() => undefined);
  }

  cancel(job: StoredJob): void {
    if (hasEnded(job.state)) return;
    this.end(job, { state: 'cancelled' });
    if (this.#current?.job === job) this.#current.cancellation.abort();
  }

  forget(job: StoredJob): void {
    this.#store.remove(job);
    this.#jobs.delete(job.id);
  }

  prune(): void {
    const ended = this.all().filter(({ state }) => hasEnded(state));
    for (const [index, job] of ended.entries()) {
      const isOld = Date.now() - (job.endedAt ?? 0) > LIMITS.keptDays * DAY_MS;
      if (isOld || index < ended.length - LIMITS.keptJobs) this.forget(job);
    }
  }

  /** Queues the current job again before an orderly exit, which must not count as a crash. */
  putBack(): void {
    if (this.#current?.job.state === 'processing') this.update(this.#current.job, { state: 'queued' });
  }

  #next(): StoredJob | undefined {
    return this.all().find(({ state }) => state === 'queued');
  }
}
