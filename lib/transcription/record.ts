import { rmSync, statSync, utimesSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Health } from '../../gpu-worker/api.ts';
import { mayBeRunning } from '../store/owners.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { birthOf } from '../system/liveness.ts';
import { parseObject } from '../system/fields.ts';
import { statePath } from '../system/paths.ts';
import { TranscriberClient } from './client.ts';
import type { WorkerEndpoint } from './http.ts';
import type { TranscriberOptions, TranscriberRuntime } from './settings.ts';
import path from 'node:path';

/** The worker that we started. The record is changed only under the lock. */
export interface WorkerRecord {
  /** Tells one start from the next. */
  instance: string;
  /** Tells one boot of this machine from the next. */
  boot?: string;
  runtime: TranscriberRuntime;
  /** The container engine's address. */
  address?: string;
  /** What the keeper starts a local worker with. */
  arguments?: string[];
  port: number;
  /** The options that the worker was started with. */
  wishes: TranscriberOptions;
  /** Changes when codex-devpod is updated. */
  stamp: string;
  /** Null if the worker stays until it is stopped. */
  idleMs: number | null;
  keeperPid?: number;
  /** Tells the keeper from a later process with its id. 0.1.0 did not record it. */
  keeperBirth?: string;
  /** The final model has loaded, as opposed to one that only tries out the GPU. */
  isReady: boolean;
  whyNoGpu?: string;
}

const PROBE_MS = 10_000;

export const transcriberPath = (...segments: string[]): string => statePath('transcriber', ...segments);
export const thisBoot = (): string | undefined => birthOf(1);
export const tokenFile = (): string => transcriberPath('token');
const recordFile = (): string => transcriberPath('worker-v1.json');

/** A file that comes with codex-devpod, by its path in the package. */
export function packageFile(name: string): string {
  const folder = path.dirname(fileURLToPath(import.meta.url));
  return path.join(folder, path.basename(folder) === 'dist' ? '..' : '../..', name);
}

export const WORKER_BUNDLE = 'dist/transcriber.cjs';

/** Identifies the worker's bundle, cheaply enough for every call. */
export function workerStamp(): string {
  const stats = statSync(packageFile(WORKER_BUNDLE), { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.mtimeMs}`;
}

export function readWorkerRecord(): WorkerRecord | undefined {
  const record = ifPossible(() => parseObject<WorkerRecord>(readText(recordFile())));
  return record?.instance && record.runtime ? record : undefined;
}

export function writeWorkerRecord(record: WorkerRecord | undefined): void {
  if (record) writeAtomically(recordFile(), JSON.stringify(record));
  else rmSync(recordFile(), { force: true });
}

export function hasKeeper({ keeperPid: pid, keeperBirth: birth }: WorkerRecord): boolean {
  return pid !== undefined && mayBeRunning({ pid, birth });
}

export function endpointOf({ port }: WorkerRecord): WorkerEndpoint {
  return { url: `http://127.0.0.1:${port}`, token: readText(tokenFile())?.trim() ?? '' };
}

/** Undefined unless our worker answers. */
export async function healthOf(record: WorkerRecord, waitSeconds = 0): Promise<Health | undefined> {
  // After a reboot the port may belong to someone else, who must get neither the token nor the audio.
  if (record.boot !== thisBoot()) return undefined;
  const signal = AbortSignal.timeout(PROBE_MS + waitSeconds * 1000);
  return new TranscriberClient(endpointOf(record), { signal }).health(waitSeconds).catch(() => undefined);
}

export function unfinishedJobs({ queue }: Health): number {
  return queue.queued + queue.processing;
}

/** The last use is kept as the modification time of the token's file, which outlives every record. */
export function markUse(): void {
  // There is no such file until a worker has been started.
  ifPossible(() => utimesSync(tokenFile(), new Date(), new Date()));
}

export function msSinceUse(): number {
  return Date.now() - (statSync(tokenFile(), { throwIfNoEntry: false })?.mtimeMs ?? 0);
}
