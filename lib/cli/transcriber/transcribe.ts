import path from 'node:path';
import type { Format } from '../../../gpu-worker/api.ts';
import { languageCode } from '../../../gpu-worker/languages.ts';
import { Failure, hasCode, usageFailure } from '../../system/errors.ts';
import { saving } from '../../system/files.ts';
import { printable } from '../../system/printable.ts';
import type { TranscriberClient } from '../../transcription/client.ts';
import { JobRunner } from '../../transcription/jobs.ts';
import { reachTranscriber } from '../../transcription/reach.ts';
import { confinedPath, writeConfined } from '../../workspace/host-paths.ts';
import type { Invocation } from '../command.ts';
import { printError } from '../terminal/user.ts';
import { checkRecording, openRecording, outputFiles } from './recordings.ts';

/** These failures are not one file's fault, so the next file would fail alike. */
const FATAL = ['transcriber-unreachable', 'transcriber-token', 'transcriber-stopped', 'not-a-transcriber'] as const;

export async function run(invocation: Invocation): Promise<number> {
  const { format = 'text', language, output } = invocation.options;
  const { options: settings, typed, cleanup } = invocation;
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
  if (good.length === 0) return status;
  // The folders are made first, since a failure afterwards would waste the work.
  for (const file of outputs?.values() ?? [])
    saving(path.join(confinedPath(path.dirname(file)), path.basename(file)), () => undefined);

  const client = await reachTranscriber(settings, { typed });
  if (settings['transcription-service-url']) await checkService(client, typed['transcription-model']);
  const jobs = new JobRunner(client, cleanup);
  for (const file of good) {
    try {
      const transcript = await jobs.transcribe(file, () => ({ ...openRecording(file), language }), format);
      if (transcript === undefined) break;
      deliver(file, transcript, format, outputs?.get(file), files.length > 1);
    } catch (error) {
      reportBad(file, error);
    }
  }
  return status;
}

/** Spares an upload that the service would refuse, or transcribe with another model than was asked for. */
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
