import type { Format } from '../../../gpu-worker/api.ts';
import { fallbackOn, messageOf } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { failureOf, type TranscriberClient } from '../../../lib/transcription/client.ts';
import type { FileEntry, WorkspaceFiles } from '../../frame/workspace-files.ts';
import { jobIdOf, type JobLedger, type RecordingJob } from './ledger.ts';
import path from 'node:path';

const EXTENSIONS: Record<Format, string> = { text: 'txt', report: 'txt', json: 'json', srt: 'srt', vtt: 'vtt' };
const PREVIEW_CHARACTERS = 300;

interface JobOptions {
  outputFolder: string;
  format: Format;
  language?: string;
}

/** Moves audio from the workspace to the worker, and transcripts back. */
export class Recordings {
  readonly #client: TranscriberClient;
  readonly #ledger: JobLedger;
  readonly #files: WorkspaceFiles;

  constructor(client: TranscriberClient, ledger: JobLedger, files: WorkspaceFiles) {
    this.#client = client;
    this.#ledger = ledger;
    this.#files = files;
  }

  async submit(recording: FileEntry, { outputFolder, format, language }: JobOptions): Promise<RecordingJob> {
    const { path: audio } = recording;
    const upload = { audio: this.#files.stream(audio), name: path.posix.basename(audio), language };
    const { job_id: workerJob } = await this.#client.submit(upload);
    return this.#ledger.save({ id: jobIdOf(recording), audio, workerJob, outputFolder, format });
  }

  /** Waits at most this long, and gives the job's state. A completed job includes its text, saved if `saves`. */
  async follow(job: RecordingJob, waitSeconds: number, saves: boolean): Promise<Fields & { transcript?: string }> {
    const state = await this.#client.status(job.workerJob, waitSeconds);
    const head = { job_id: job.id, file: job.audio, status: state.status };
    if (state.status === 'failed') this.#ledger.save({ ...job, error: state.error });
    if (state.status === 'failed' || state.status === 'cancelled') throw failureOf(state);
    if (state.status !== 'completed')
      return { ...head, progress: state.progress, next: 'Call check_transcription_status with this job_id.' };
    const transcript = await this.#client.download(job.workerJob, job.format);
    const isWritable = saves && this.#files.access.sandbox !== 'read-only';
    return { ...head, transcript_file: isWritable ? await this.#save(job, transcript) : null, transcript };
  }

  /** Queues every recording before it waits for any. One that fails does not stop the others. */
  async transcribeAll(pending: FileEntry[], order: JobOptions & { waitSeconds: number }): Promise<Fields[]> {
    const queue = async (entry: FileEntry): Promise<RecordingJob> => {
      const earlier = this.#ledger.find(jobIdOf(entry));
      if (!earlier || !(await this.#isAlive(earlier))) return this.submit(entry, order);
      return { ...earlier, outputFolder: order.outputFolder, format: order.format };
    };
    const results: Fields[] = [];
    const failed = (file: string) => (error: unknown) =>
      void results.push({ file, status: 'failed', error: messageOf(error) });
    const jobs = [];
    for (const entry of pending) jobs.push(await queue(entry).catch(failed(entry.path)));
    const until = Date.now() + order.waitSeconds * 1000;
    for (const job of jobs.filter((queued) => queued !== undefined)) {
      await this.follow(job, Math.max(until - Date.now(), 0) / 1000, true).then(({ transcript, next, ...rest }) => {
        results.push({ ...rest, preview: transcript?.slice(0, PREVIEW_CHARACTERS) });
      }, failed(job.audio));
    }
    return results;
  }

  /** Whether the worker has this job, and has not dropped or cancelled it. */
  #isAlive({ workerJob }: RecordingJob): Promise<boolean> {
    return this.#client
      .status(workerJob)
      .then(({ status }) => status !== 'cancelled', fallbackOn('unknown-job', false));
  }

  /** Never overwrites another text: two recordings may share a name, or a transcript was corrected by hand. */
  async #save(job: RecordingJob, text: string): Promise<string> {
    const stem = path.posix.parse(job.audio).name;
    for (let count = 1; ; count++) {
      const name = `${job.outputFolder}/${stem}${count > 1 ? `-${count}` : ''}.${EXTENSIONS[job.format]}`;
      if (!(await this.#holds(name, text))) continue;
      const transcript = this.#files.pathOf(name);
      this.#ledger.save({ ...job, transcript });
      return transcript;
    }
  }

  /** Writes the file unless it exists, and says whether it has this text now. */
  async #holds(file: string, text: string): Promise<boolean> {
    const data = Buffer.from(text);
    if (await this.#files.write(file, data, { overwrite: false }).catch(fallbackOn('file-exists', false))) return true;
    const there = await this.#files.stat(file);
    return there?.type === 'file' && there.size === data.length && data.equals(await this.#files.read(file, Infinity));
  }
}
