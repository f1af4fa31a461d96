import { fsyncSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { isAlive, thisOwner } from '../lib/store/owners.ts';
import { hexDigest } from '../lib/system/digest.ts';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { listFolder, readText, saving, writeAtomically } from '../lib/system/files.ts';
import { closing } from '../lib/system/no-links.ts';
import type { State, WorkerRefusal } from './api.ts';
import { log } from './log.ts';
import type { HeardSegment, JobOptions } from './recognition.ts';

export interface StoredJob {
  id: string;
  state: State;
  fileName: string;
  /** A digest of the audio and the options. */
  fingerprint: string;
  options: JobOptions;
  /** In milliseconds since 1970, as are the other times. */
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  /** How often the engine or the worker has crashed on the current piece. */
  crashes: number;
  percent?: number;
  seconds?: number;
  preview?: string;
  failure?: WorkerRefusal;
}

/** A job's result so far. */
export interface JobResult {
  model: string;
  beamWidth: number;
  samplesDone: number;
  seconds: number;
  language: string | null;
  /** The texts keep the engine's own spacing, since some languages put none between words. */
  segments: HeardSegment[];
  /** The sound's energy in each equal slice. */
  waveform: number[];
}

const VERSION = 1;

/** Keeps a folder for each job, with `job.json`, `audio` and `findings.json`. Each write survives a power cut. */
export class JobStore {
  /** Emptied at each start. */
  readonly scratch: string;
  readonly #jobs: string;

  constructor(folder: string) {
    claim(folder);
    this.scratch = path.join(folder, 'scratch');
    this.#jobs = path.join(folder, 'jobs');
    rmSync(this.scratch, { recursive: true, force: true });
    for (const inner of [this.scratch, this.#jobs]) mkdirSync(inner, { recursive: true, mode: 0o700 });
    syncFolder(folder);
  }

  /** The stored jobs, in order of arrival. */
  load(): StoredJob[] {
    const jobs = listFolder(this.#jobs).flatMap((folder) => {
      try {
        const job = readRecord<StoredJob>(path.join(folder, 'job.json'));
        // A job without its record was never accepted, or was being removed.
        if (!job) rmSync(folder, { recursive: true, force: true });
        return job ?? [];
      } catch (error) {
        log(`Leaving ${folder} alone: ${messageOf(error)}`);
        return [];
      }
    });
    return jobs.sort((a, b) => a.createdAt - b.createdAt);
  }

  /** Takes over `audioFile`, which must be in `scratch` and flushed. */
  add(job: StoredJob, audioFile: string): void {
    this.remove(job);
    saving(this.audioOf(job), () => renameSync(audioFile, this.audioOf(job)));
    this.save(job);
    syncFolder(this.#jobs);
  }

  save(job: StoredJob): void {
    writeRecord(this.#file(job, 'job.json'), job);
  }

  saveResult(job: StoredJob, result: JobResult): void {
    writeRecord(this.#file(job, 'findings.json'), result);
  }

  resultSoFar(job: StoredJob): JobResult | undefined {
    return readRecord(this.#file(job, 'findings.json'));
  }

  /** The result of a completed job. */
  resultOf(job: StoredJob): JobResult {
    const result = this.resultSoFar(job);
    if (result) return result;
    throw new Failure('transcript-missing', `The transcript of ${job.id} has been removed from the worker's disk.`, {
      fix: `Forget the job with DELETE /jobs/${job.id}, and send it again.`,
    });
  }

  audioOf(job: StoredJob): string {
    return this.#file(job, 'audio');
  }

  removeAudio(job: StoredJob): void {
    rmSync(this.audioOf(job), { force: true });
  }

  remove(job: StoredJob): void {
    const record = this.#file(job, 'job.json');
    for (const target of [record, path.dirname(record)]) rmSync(target, { recursive: true, force: true });
  }

  /** The folder is named by a hash, so that ids that differ only in case stay apart on any file system. */
  #file({ id }: StoredJob, name: string): string {
    return path.join(this.#jobs, hexDigest(id, 32), name);
  }
}

/** Takes the folder for this process, since two workers would run each other's jobs. A dead owner is replaced. */
function claim(folder: string): void {
  const file = path.join(folder, 'owner');
  const owner = readText(file) ?? '';
  if (isAlive(owner)) {
    throw new Failure('in-use', `Another worker, process ${Number.parseInt(owner)}, is using ${folder}.`, {
      fix: 'Stop it, or give this one another --data.',
    });
  }
  writeAtomically(file, thisOwner());
}

function readRecord<Content>(file: string): Content | undefined {
  const text = readText(file);
  if (text === undefined) return undefined;
  const { version, ...content } = JSON.parse(text) as { version?: number };
  if (version !== VERSION) throw new Error(`${file} has format ${version}, and this worker reads ${VERSION}.`);
  return content as Content;
}

function writeRecord(file: string, content: object): void {
  writeAtomically(file, JSON.stringify({ version: VERSION, ...content }), { isDurable: true });
  saving(file, () => syncFolder(path.dirname(file)));
}

function syncFolder(folder: string): void {
  closing(openSync(folder, 'r'), fsyncSync);
}
