import { note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { printable } from '../../system/printable.ts';
import { stopWorker, withWorkerLock } from '../../transcription/lifecycle.ts';
import { keepTranscriber } from '../../transcription/reach.ts';
import { endpointOf, healthOf, readWorkerRecord } from '../../transcription/record.ts';
import { handleOf, transcriberStatus, type TranscriberStatus } from '../../transcription/status.ts';
import type { Invocation } from '../command.ts';
import { factLines, jsonText, print, printAsIs } from '../output.ts';

const DEFAULT_LINES = 200;

export async function start({ options }: Invocation): Promise<void> {
  const record = await keepTranscriber(options);
  const health = await healthOf(record);
  if (health?.device) note(`The transcriber is running, with ${health.model_name} on ${health.device}.`);
  if (options['transcription-service-url']) note('`transcribe` still uses the configured service.');
  printAsIs(endpointOf(record).url);
}

export async function stop(): Promise<void> {
  note((await withWorkerLock(() => stopWorker())) ? 'Stopped the transcriber.' : 'The transcriber is not running.');
}

export async function logs({ options }: Invocation): Promise<void> {
  const lines = options.limit ?? DEFAULT_LINES;
  const log = await (await handleOf(readWorkerRecord())).log(lines);
  const fix = 'Start it with `codex-devpod transcriber start`.';
  if (!log) throw new Failure('no-log', 'The transcriber has no log.', { fix });
  print(log);
}

export async function status({ options }: Invocation): Promise<number> {
  const found = await transcriberStatus(options);
  printAsIs(options.json ? jsonText(found) : printable(details(found)));
  if (found.state === 'stopped') note('`codex-devpod transcriber start` starts it, and so does `transcribe`.');
  return found.state === 'running' ? 0 : 1;
}

function details({ state, runtime, url, tokenFile, idleMinutes, whyNoGpu, health }: TranscriberStatus): string {
  const rows = {
    Transcriber: url ? `${state} at ${url} (${runtime})` : state,
    Model: health?.model_name,
    Device: health?.device && `${health.device}${whyNoGpu ? `; no GPU: ${whyNoGpu}` : ''}`,
    Engine: health?.engine,
    Jobs: health && `${health.queue.processing} running, ${health.queue.queued} queued`,
    Stops: idleMinutes && `after ${idleMinutes} idle minutes`,
    Token: tokenFile,
  };
  return factLines(rows, 12).join('\n');
}
