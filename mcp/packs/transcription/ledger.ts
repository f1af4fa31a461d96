import type { Format } from '../../../gpu-worker/api.ts';
import { hexDigest } from '../../../lib/system/digest.ts';
import { Failure, fallbackOn } from '../../../lib/system/errors.ts';
import { readText, writeAtomically } from '../../../lib/system/files.ts';
import { statePath } from '../../../lib/system/paths.ts';
import type { FileEntry, WorkspaceFiles } from '../../frame/workspace-files.ts';
import path from 'node:path';

const AUDIO = /^[^.][^]*\.(wav|mp3|m4a|aac|flac|ogg|oga|opus|webm|amr|aiff?|caf|wma|mp4)$/i;

/** What became of one recording. */
export interface RecordingJob {
  /** A digest of the recording's path, size and time. */
  id: string;
  audio: string;
  /** The worker's id for the job. The agent never sees it, since the worker serves other workspaces too. */
  workerJob: string;
  outputFolder: string;
  format: Format;
  transcript?: string;
  error?: string;
}

/** A workspace's jobs, a small file each, on the host. */
export class JobLedger {
  readonly #folder: string;

  constructor(workspaceKey: string) {
    this.#folder = statePath('recordings-v1', hexDigest(workspaceKey, 16));
  }

  find(id: string): RecordingJob | undefined {
    const text = /^[\da-f]{16}$/.test(id) ? readText(`${this.#folder}/${id}.json`) : undefined;
    return text ? (JSON.parse(text) as RecordingJob) : undefined;
  }

  get(id: string): RecordingJob {
    const job = this.find(id);
    if (job) return job;
    throw new Failure('no-job', `This workspace has no job "${id}".`, { fix: 'Give a `job_id` from transcribe_wav.' });
  }

  save(job: RecordingJob): RecordingJob {
    writeAtomically(`${this.#folder}/${job.id}.json`, JSON.stringify(job));
    return job;
  }

  /** A folder's recordings that have neither a transcript in `outputFolder` nor a failure, oldest first. */
  async pending(files: WorkspaceFiles, folder: string, outputFolder: string): Promise<FileEntry[]> {
    const noFolder = fallbackOn<FileEntry[]>('file-missing', []);
    const [entries, outputs] = await Promise.all([files.list(folder), files.list(outputFolder).catch(noFolder)]);
    const transcripts = new Set<unknown>(outputs.map((entry) => entry.path));
    const isSettled = (job?: RecordingJob): boolean => job?.error !== undefined || transcripts.has(job?.transcript);
    return entries
      .filter((entry) => entry.type === 'file' && entry.size > 0 && AUDIO.test(path.posix.basename(entry.path)))
      .filter((entry) => !isSettled(this.find(jobIdOf(entry))))
      .sort((first, second) => first.modified - second.modified);
  }
}

export function jobIdOf({ path, size, modified }: FileEntry): string {
  return hexDigest(`${size} ${modified} ${path}`, 16);
}
