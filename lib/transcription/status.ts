import type { Health } from '../../gpu-worker/api.ts';
import type { Settings } from '../settings/table.ts';
import type { WorkerHandle } from './backend.ts';
import { TranscriberClient } from './client.ts';
import { endpointOf, healthOf, readWorkerRecord, thisBoot, tokenFile, type WorkerRecord } from './record.ts';
import { serviceEndpoint } from './service.ts';

export interface TranscriberStatus {
  state: 'running' | 'starting' | 'stopped';
  runtime?: string;
  url?: string;
  tokenFile?: string;
  /** Null if the worker stays until it is stopped. */
  idleMinutes?: number | null;
  whyNoGpu?: string;
  health?: Health;
}

/** The status of the configured service, or else of our own worker. */
export async function transcriberStatus(settings: Settings = {}): Promise<TranscriberStatus> {
  const service = serviceEndpoint(settings);
  if (service) {
    const health = await new TranscriberClient(service).health();
    return { state: health.model_loaded ? 'running' : 'starting', runtime: 'service', url: service.url, health };
  }
  const record = readWorkerRecord();
  const health = record && (await healthOf(record));
  if (!record || !(health ?? (await (await handleOf(record)).isAlive()))) return { state: 'stopped' };
  const { runtime, idleMs, whyNoGpu } = record;
  const state = record.isReady && health?.model_loaded ? 'running' : 'starting';
  const { url } = endpointOf(record);
  return { state, runtime, url, tokenFile: tokenFile(), idleMinutes: idleMs && idleMs / 60_000, whyNoGpu, health };
}

/** Without a record, the handle is that of the last local worker, whose log outlasts it. */
export async function handleOf(record: WorkerRecord | undefined): Promise<WorkerHandle> {
  if (record && record.runtime !== 'local') return (await import('./engine-command.ts')).containerHandle(record);
  return (await import('./local.ts')).localHandle(record?.boot === thisBoot() ? record : undefined);
}
