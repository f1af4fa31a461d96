import { note } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { stopWorker, withWorkerLock } from '../../transcription/lifecycle.ts';
import { keepTranscriber } from '../../transcription/reach.ts';
import { endpointOf, healthOf, readWorkerRecord } from '../../transcription/record.ts';
import { handleOf } from '../../transcription/status.ts';
import type { Invocation } from '../command.ts';
import { print, printAsIs } from '../output.ts';

const DEFAULT_LINES = 200;

export async function start(invocation: Invocation): Promise<void> {
  refuseService(invocation);
  const record = await keepTranscriber(invocation.options);
  const health = await healthOf(record);
  if (health?.device) note(`The transcriber is running, with ${health.model_name} on ${health.device}.`);
  if (invocation.options['transcription-service-url']) note('`transcribe` still uses the configured service.');
  printAsIs(endpointOf(record).url);
}

export async function stop(invocation: Invocation): Promise<void> {
  refuseService(invocation);
  note((await withWorkerLock(() => stopWorker())) ? 'Stopped the transcriber.' : 'The transcriber is not running.');
}

export async function logs(invocation: Invocation): Promise<void> {
  refuseService(invocation);
  const lines = invocation.options.limit ?? DEFAULT_LINES;
  const log = await (await handleOf(readWorkerRecord())).log(lines);
  const fix = 'Start it with `codex-devpod transcriber start`.';
  if (!log) throw new Failure('no-log', 'The transcriber has no log.', { fix });
  print(log);
}

function refuseService({ typed }: Invocation): void {
  if (!typed['transcription-service-url']) return;
  throw usageFailure("This command is for this machine's transcriber.", "Run it on the service's machine.");
}
