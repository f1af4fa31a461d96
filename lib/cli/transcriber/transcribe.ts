import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { type Format, hasEnded, type JobStatus } from '../../../gpu-worker/api.ts';
import { languageCode } from '../../../gpu-worker/languages.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { withDeadline } from '../../system/deadline.ts';
import { note, withProgress } from '../../system/dialog.ts';
import { Failure, hasCode, usageFailure } from '../../system/errors.ts';
import { saving } from '../../system/files.ts';
import { printable } from '../../system/printable.ts';
import { failureOf, type TranscriberClient } from '../../transcription/client.ts';
import { UNREACHABLE } from '../../transcription/http.ts';
import { reachTranscriber } from '../../transcription/reach.ts';
import { confinedPath, writeConfined } from '../../workspace/host-paths.ts';
import type { Invocation } from '../command.ts';
import { withScope } from '../signals.ts';
import { printError } from '../terminal/user.ts';
import { checkRecording, nameOf, openRecording, outputFiles } from './recordings.ts';
import { transcriptionSettings } from './settings.ts';

/** A job that ends sooner shows no progress. */
const QUIET_SECONDS = 2;
const CANCEL_WITHIN_MS = 3000;
/** These are not one file's fault, and the next would fail alike. */
const FATAL = [UNREACHABLE, 'transcriber-token', 'transcriber-stopped', 'not-a-transcriber'];

export function run(invocation: Invocation): Promise<number> {
  const { format = 'text', language, output } = invocation.options;
  const { settings, typed } = transcriptionSettings(invocation);
  const files = [...new Set([...invocation.operands, ...invocation.rest])];
  if (files.length === 0) throw usageFailure('`transcribe` needs a recording.', 'Name its file, or - for stdin.');
  if (language !== undefined && language.toLowerCase() !== 'auto' && !languageCode(language)) {
    throw usageFailure(`Whisper knows no language "${language}".`, 'Give a code such as en or de, or auto.');
  }
  const outputs = output === undefined ? undefined : outputFiles(files, output, format);

  let status = 0;
  const reportBad = (file: string, error: unknown): void => {
    if (!(error instanceof Failure) || hasCode(error, ...FATAL)) throw error;
    printError(`${file}: ${error.message}\n${error.fix}`);
    status = 1;
  };
  const good = files.filter((file) => {
    try {
      checkRecording(file);
      return true;
    } catch (error) {
      reportBad(file, error);
      return false;
    }
  });
  if (good.length === 0) return Promise.resolve(status);
  // Before the work, which a folder that cannot be made would waste.
  for (const file of outputs?.values() ?? [])
    saving(path.join(confinedPath(path.dirname(file)), path.basename(file)), () => undefined);

  return withScope(async ({ cleanup }) => {
    const client = await reachTranscriber(settings, { typed });
    if (settings['transcription-service-url']) await checkService(client, typed['transcription-model']);
    const jobs = new Jobs(client, cleanup);
    for (const file of good) {
      try {
        const transcript = await jobs.transcribe(file, format, language);
        if (transcript === undefined) break;
        deliver(file, transcript, format, outputs?.get(file), files.length > 1);
      } catch (error) {
        reportBad(file, error);
      }
    }
    return status;
  });
}

/** Runs one job at a time, and leaves none behind on the worker. */
class Jobs {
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

  /** Undefined after Ctrl-C. */
  async transcribe(file: string, format: Format, language: string | undefined): Promise<string | undefined> {
    if (this.#isInterrupted) return undefined;
    const jobId = (this.#current = randomUUID());
    try {
      await this.#client.submit({ audio: openRecording(file), name: nameOf(file), language, jobId });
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
    // A job that never arrived is unknown to the worker, and one that is left expires.
    await withDeadline(this.#client.cancel(this.#current), CANCEL_WITHIN_MS, () => new Error()).catch(() => undefined);
    this.#current = undefined;
  }
}

/** Before an upload that would be refused, or heard by another model than was asked for. */
async function checkService(client: TranscriberClient, model: string | undefined): Promise<void> {
  const { model_name } = await client.health();
  if (model === undefined || model === model_name) return;
  throw usageFailure(`The transcriber at ${client.url} has ${model_name}, not ${model}.`, 'Leave out --model.');
}

function deliver(
  file: string,
  transcript: string,
  format: Format,
  output: string | undefined,
  isOneOfSeveral: boolean,
): void {
  const text = transcript && !transcript.endsWith('\n') ? `${transcript}\n` : transcript;
  if (output !== undefined) writeConfined(output, text);
  let shown = output === undefined ? text : `${output}\n`;
  if (output === undefined && isOneOfSeveral) {
    shown = format === 'json' ? `${JSON.stringify({ file, ...JSON.parse(text) })}\n` : `==> ${file} <==\n${text}\n`;
  }
  process.stdout.write(process.stdout.isTTY ? printable(shown) : shown);
}
