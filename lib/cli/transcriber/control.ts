import { note } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { launchWorker, stopWorker, withWorkerLock } from '../../transcription/lifecycle.ts';
import { handleOf } from '../../transcription/place.ts';
import { differs } from '../../transcription/reach.ts';
import {
  endpointOf,
  healthOf,
  readRecord,
  type WorkerRecord,
  workerStamp,
  writeRecord,
} from '../../transcription/record.ts';
import { wishesOf } from '../../transcription/settings.ts';
import type { Invocation } from '../command.ts';
import { print, printAsIs } from '../output.ts';
import { withScope } from '../signals.ts';
import { transcriptionSettings } from './settings.ts';

const DEFAULT_LINES = '200';

export function start(invocation: Invocation): Promise<number> {
  refuseService(invocation);
  const wishes = wishesOf(transcriptionSettings(invocation).settings);
  const provide = async (): Promise<WorkerRecord> => {
    const record = readRecord();
    const health = record?.isReady ? await healthOf(record) : undefined;
    if (!record || !health || record.stamp !== workerStamp() || differs(record, health, wishes)) {
      return launchWorker({ wishes, idleMs: null, isQuiet: false });
    }
    writeRecord({ ...record, idleMs: null });
    return record;
  };
  return withScope(async () => {
    const record = await withWorkerLock(provide, false);
    const health = await healthOf(record);
    if (health?.device) note(`The transcriber is running, with ${health.model_name} on ${health.device}.`);
    if (invocation.options['transcription-service-url']) note('`transcribe` still uses the configured service.');
    printAsIs(endpointOf(record).url);
    return 0;
  });
}

export async function stop(invocation: Invocation): Promise<number> {
  refuseService(invocation);
  note(
    (await withWorkerLock(() => stopWorker(), false)) ? 'Stopped the transcriber.' : 'The transcriber is not running.',
  );
  return 0;
}

export async function logs(invocation: Invocation): Promise<number> {
  refuseService(invocation);
  const { limit = DEFAULT_LINES } = invocation.options;
  if (!/^[1-9]\d{0,5}$/.test(limit)) throw usageFailure(`--limit cannot be "${limit}".`, 'Give a number of lines.');
  // A local worker's log outlasts it.
  const log = await (await handleOf(readRecord() ?? { runtime: 'local' })).log(Number(limit));
  if (!log)
    throw new Failure('no-log', 'The transcriber has no log.', {
      fix: 'Start it with `codex-devpod transcriber start`.',
    });
  print(log);
  return 0;
}

function refuseService({ typed }: Invocation): void {
  if (!typed['transcription-service-url']) return;
  throw usageFailure("This command is for this machine's transcriber.", "Run it on the service's machine.");
}
