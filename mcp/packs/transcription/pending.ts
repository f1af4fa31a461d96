import path from 'node:path';
import { messageOf } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { fallbackOn } from '../../frame/fallback.ts';
import type { FileEntry, WorkspaceFiles } from '../../frame/workspace-files.ts';
import { jobIdOf, type JobLedger, type RecordingJob } from './ledger.ts';
import type { JobOptions, Recordings } from './recordings.ts';

const AUDIO = /^[^.][^]*\.(wav|mp3|m4a|aac|flac|ogg|oga|opus|webm|amr|aiff?|caf|wma|mp4)$/i;
const PREVIEW_CHARACTERS = 300;

/** A folder's recordings that have neither a transcript in `outputFolder` nor a failure, oldest first. */
export async function findPending(
  folder: string,
  outputFolder: string,
  ledger: JobLedger,
  files: WorkspaceFiles,
): Promise<FileEntry[]> {
  const noFolder = fallbackOn<FileEntry[]>('file-missing', []);
  const [entries, outputs] = await Promise.all([files.list(folder), files.list(outputFolder).catch(noFolder)]);
  const transcripts = new Set<unknown>(outputs.map((entry) => entry.path));
  const isSettled = (job?: RecordingJob): boolean => job?.error !== undefined || transcripts.has(job?.transcript);
  return entries
    .filter((entry) => entry.type === 'file' && entry.size > 0 && AUDIO.test(path.posix.basename(entry.path)))
    .filter((entry) => !isSettled(ledger.find(jobIdOf(entry))))
    .sort((first, second) => first.modified - second.modified);
}

/** Queues every recording before it waits for any. One that fails does not stop the others. */
export async function transcribeAll(
  pending: FileEntry[],
  order: JobOptions & { waitSeconds: number },
  ledger: JobLedger,
  recordings: Recordings,
): Promise<Fields[]> {
  const queue = async (entry: FileEntry): Promise<RecordingJob> => {
    const earlier = ledger.find(jobIdOf(entry));
    if (!earlier || !(await recordings.isAlive(earlier))) return recordings.submit(entry, order);
    return { ...earlier, outputFolder: order.outputFolder, format: order.format };
  };
  const results: Fields[] = [];
  const failed = (file: string) => (error: unknown) =>
    void results.push({ file, status: 'failed', error: messageOf(error) });
  const jobs = [];
  for (const entry of pending) jobs.push(await queue(entry).catch(failed(entry.path)));
  const until = Date.now() + order.waitSeconds * 1000;
  for (const job of jobs.filter((queued) => queued !== undefined)) {
    await recordings.follow(job, Math.max(until - Date.now(), 0) / 1000, true).then(({ transcript, next, ...rest }) => {
      results.push({ ...rest, preview: transcript?.slice(0, PREVIEW_CHARACTERS) });
    }, failed(job.audio));
  }
  return results;
}
