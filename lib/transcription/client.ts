import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Format, Health, JobStatus, Submitted } from '../../gpu-worker/api.ts';
import { hasEnded, JOB_ID, LIMITS } from '../../gpu-worker/api.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { callWorker, parseAnswer, type WorkerCall, type WorkerEndpoint } from './http.ts';

export interface AudioUpload {
  /** The audio is streamed, and read once. */
  audio: AsyncIterable<Buffer | string>;
  name: string;
  language?: string;
  prompt?: string;
  jobId?: string;
}

export interface TranscriberClientOptions {
  /** Ends every call. */
  signal?: AbortSignal;
  /** Called for each request. */
  onUse?(): void;
  /** Restarts a worker that has stayed unreachable, and gives its new endpoint. */
  revive?(): Promise<WorkerEndpoint>;
}

const SILENCE_MS = 30_000;
/** A program that feeds a pipe may pause. */
const UPLOAD_SILENCE_MS = 5 * 60_000;
const RETRY_MS = 250;
const REVIVE_AFTER_MS = 2000;
const OUTAGE_LIMIT_MS = 60_000;

/** A worker's API. A refusal is a Failure with the worker's code and fix. Reading a job survives a restart. */
export class TranscriberClient {
  #endpoint: WorkerEndpoint;
  readonly #options: TranscriberClientOptions;

  constructor(endpoint: WorkerEndpoint, options: TranscriberClientOptions = {}) {
    this.#endpoint = endpoint;
    this.#options = options;
  }

  get url(): string {
    return this.#endpoint.url;
  }

  async submit({ audio, name, language, prompt, jobId }: AudioUpload): Promise<Submitted> {
    const boundary = randomUUID();
    const body = multipart(boundary, { job_id: jobId, language, prompt }, name, audio);
    const headers = { 'content-type': `multipart/form-data; boundary=${boundary}` };
    const call = { method: 'POST', route: '/transcribe', headers, body, silenceMs: UPLOAD_SILENCE_MS } as const;
    return parseAnswer(this.url, await this.#send(call));
  }

  /** Answers once the job has ended, or after `waitSeconds` at most. */
  async status(id: string, waitSeconds = 0): Promise<JobStatus> {
    const until = Date.now() + waitSeconds * 1000;
    for (;;) {
      const wait = Math.min(Math.max(Math.ceil((until - Date.now()) / 1000), 0), LIMITS.waitSeconds);
      const job = parseAnswer<JobStatus>(this.url, await this.#read(waiting(`/status/${checked(id)}`, wait)));
      if (hasEnded(job.status) || wait < LIMITS.waitSeconds || Date.now() >= until) return job;
    }
  }

  async download(id: string, format: Format): Promise<string> {
    return this.#read({ method: 'GET', route: `/download/${checked(id)}?format=${format}`, silenceMs: SILENCE_MS });
  }

  /** Cancels a job, or has the worker forget one that has ended. */
  async cancel(id: string): Promise<JobStatus> {
    const route = `/jobs/${checked(id)}`;
    return parseAnswer(this.url, await this.#send({ method: 'DELETE', route, silenceMs: SILENCE_MS }));
  }

  /** Answers once the model has loaded, or after `waitSeconds` at most. */
  async health(waitSeconds = 0): Promise<Health> {
    return parseAnswer(this.url, await this.#send(waiting('/health', waitSeconds)));
  }

  #send(call: WorkerCall): Promise<string> {
    this.#options.onUse?.();
    return callWorker(this.#endpoint, { ...call, signal: this.#options.signal });
  }

  async #read(call: WorkerCall): Promise<string> {
    let { revive } = this.#options;
    let lostAt: number | undefined;
    for (;;) {
      try {
        return await this.#send(call);
      } catch (error) {
        lostAt ??= Date.now();
        if (!hasCode(error, 'transcriber-unreachable') || Date.now() - lostAt > OUTAGE_LIMIT_MS) throw error;
      }
      if (revive && Date.now() - lostAt > REVIVE_AFTER_MS) {
        this.#endpoint = await revive();
        revive = lostAt = undefined;
      } else await sleep(RETRY_MS);
    }
  }
}

/** The reason why an ended job has no transcript. */
export function failureOf({ status, error, code, fix }: JobStatus): Failure {
  return new Failure(code ?? 'not-completed', error ?? `The job was ${status}.`, { fix: fix ?? 'Submit it again.' });
}

function waiting(route: string, seconds: number): WorkerCall {
  return { method: 'GET', route: seconds ? `${route}?wait=${seconds}` : route, silenceMs: seconds * 1000 + SILENCE_MS };
}

function checked(id: string): string {
  if (JOB_ID.test(id)) return id;
  throw new Failure('bad-job-id', `${JSON.stringify(id.slice(0, 120))} is not a job's id.`, {
    fix: 'Give the id that you got when you submitted the recording.',
  });
}

async function* multipart(
  boundary: string,
  fields: Record<string, string | undefined>,
  name: string,
  audio: AudioUpload['audio'],
): AsyncGenerator<Buffer | string> {
  const opening = `--${boundary}\r\nContent-Disposition: form-data; name=`;
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  // Quotes, backslashes and line breaks would end the name or the header.
  const filename = name.replaceAll(/["\\\p{Cc}]/gu, '_') || 'audio';
  yield (
    given.map(([field, value]) => `${opening}"${field}"\r\n\r\n${value}\r\n`).join('') +
    `${opening}"file"; filename="${filename}"\r\nContent-Type: application/octet-stream\r\n\r\n`
  );
  try {
    yield* audio;
  } catch (cause) {
    if (cause instanceof Failure) throw cause;
    const fix = 'Check that it is a file and that you may read it.';
    throw new Failure('unreadable-file', `Cannot read ${name}: ${messageOf(cause)}`, { fix, cause });
  }
  yield `\r\n--${boundary}--\r\n`;
}
