import type { Health } from '../../gpu-worker/api.ts';
import type { Settings } from '../settings/table.ts';
import { actFor, caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { TranscriberClient } from './client.ts';
import type { WorkerEndpoint } from './http.ts';
import { endpointOf, hasKeeper, healthOf, markUse, readWorkerRecord, unfinishedJobs } from './record.ts';
import { type WorkerRecord, workerStamp, writeWorkerRecord } from './record.ts';
import { serviceEndpoint } from './service.ts';
import { idleMsOf, type TranscriberOptions, transcriberOptionsOf } from './settings.ts';

export interface ReachOptions {
  /** Ends this wait, and every call of the client. A start that is under way goes on while our process lives. */
  signal?: AbortSignal;
  /** The settings that were typed. These are met or refused; the others yield to a worker that must stay. */
  typed?: Settings;
}

/** A client for the configured service, or else for our own worker, started if need be. Call this for each task. */
export async function reachTranscriber(
  settings: Settings,
  { signal, typed = {} }: ReachOptions = {},
): Promise<TranscriberClient> {
  signal?.throwIfAborted();
  const service = serviceEndpoint(settings);
  if (service) return new TranscriberClient(service, { signal });

  const [wanted, required, idleMs] = [transcriberOptionsOf(settings), transcriberOptionsOf(typed), idleMsOf(settings)];
  const suitable = async (): Promise<WorkerRecord | undefined> => {
    const { record, health } = await readyWorker();
    return record && health && suits(record, health, wanted, required) ? record : undefined;
  };
  const start = async (isRevival: boolean): Promise<WorkerEndpoint> => {
    const { launchWorker, withWorkerLock } = await import('./lifecycle.ts');
    const provide = async (): Promise<WorkerRecord> => {
      const record = readWorkerRecord();
      if (isRevival && !record) throw wasStopped();
      // A worker that `transcriber start` made comes back with the options that it had.
      const isKept = record?.isReady && record.idleMs === null && !differs(record, undefined, required);
      return (await suitable()) ?? launchWorker(isKept ? record : { wishes: wanted, idleMs });
    };
    return endpointOf(await unlessAborted(withWorkerLock(provide), signal));
  };

  markUse();
  const warm = await suitable();
  const endpoint = warm ? endpointOf(warm) : await start(false);
  // A later restart is as silent as this start was, wherever the client is used by then.
  const starter = caller();
  return new TranscriberClient(endpoint, { signal, onUse: markUse, revive: () => actFor(starter, () => start(true)) });
}

/** Makes our own worker stay until it is stopped. It is started anew unless a running one has these settings. */
export async function keepTranscriber(settings: Settings): Promise<WorkerRecord> {
  const wanted = transcriberOptionsOf(settings);
  const { launchWorker, withWorkerLock } = await import('./lifecycle.ts');
  return withWorkerLock(async () => {
    const { record, health } = await readyWorker();
    if (!record || !health || record.stamp !== workerStamp() || differs(record, health, wanted)) {
      return launchWorker({ wishes: wanted, idleMs: null });
    }
    writeWorkerRecord({ ...record, idleMs: null });
    return record;
  });
}

async function readyWorker(): Promise<{ record?: WorkerRecord; health?: Health }> {
  const record = readWorkerRecord();
  return { record, health: record?.isReady ? await healthOf(record) : undefined };
}

/** An option that is left out of `wanted` matches any value. */
function differs(record: WorkerRecord, health: Health | undefined, wanted: TranscriberOptions): boolean {
  const actual = { model: health?.model_name, ...record.wishes, runtime: record.runtime };
  return Object.entries(wanted).some(([name, value]) => actual[name as keyof TranscriberOptions] !== value);
}

function suits(
  record: WorkerRecord,
  health: Health,
  wanted: TranscriberOptions,
  required: TranscriberOptions,
): boolean {
  const [isKept, isBusy] = [record.idleMs === null, unfinishedJobs(health) > 0];
  if ((isKept || isBusy) && differs(record, health, required)) {
    const reason = isKept ? 'was started with `transcriber start`' : 'is busy';
    throw new Failure(
      'transcriber-differs',
      `The transcriber (${health.model_name}, ${record.runtime}) ${reason}, and has other settings than you asked for.`,
      { fix: 'Leave them out, or give them to `codex-devpod transcriber start`.' },
    );
  }
  if (isBusy) return true;
  // Without its keeper, nothing would stop the worker once it is idle.
  return record.stamp === workerStamp() && (isKept || (hasKeeper(record) && !differs(record, health, wanted)));
}

function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

function wasStopped(): Failure {
  return new Failure('transcriber-stopped', 'The transcriber was stopped.', { fix: 'Try again, which starts it.' });
}
