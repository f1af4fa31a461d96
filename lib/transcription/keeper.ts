import type { ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { exitStatus, startLogging } from '../system/processes.ts';
import { stopWorker, withWorkerLock } from './lifecycle.ts';
import { logFile, rememberProcess } from './local.ts';
import { healthOf, markUse, msSinceUse, packageFile, readWorkerRecord, unfinishedJobs } from './record.ts';
import { WORKER_BUNDLE, type WorkerRecord } from './record.ts';

const LOOK_EVERY_MS = 1000;
const MOST_QUICK_CRASHES = 5;
const QUICK_MS = 60_000;
/** Longer than loading a model may take. */
const ABANDONED_MS = 15 * 60_000;

/**
 * The keeper is a background process beside each worker. It stops an idle worker, and it runs a local worker and
 * restarts that after a crash. The keeper ends when the record is gone or belongs to another start.
 */
export async function keep(instance: string | undefined): Promise<number> {
  const current = (): WorkerRecord | undefined => {
    const record = readWorkerRecord();
    return record?.instance === instance ? record : undefined;
  };
  let worker: ChildProcess | undefined;
  const supervise = async (): Promise<void> => {
    let crashes = 0;
    for (let args = current()?.arguments; args; args = current()?.arguments) {
      const startedAt = Date.now();
      worker = startLocal(args);
      const status = await exitStatus(worker);
      crashes = Date.now() - startedAt < QUICK_MS ? crashes + 1 : 1;
      if (status === 0 || !current()?.isReady || crashes > MOST_QUICK_CRASHES) return;
      await sleep(100 * 2 ** crashes);
    }
  };
  await Promise.race([watch(current), ...(current()?.runtime === 'local' ? [supervise()] : [])]);
  worker?.kill();
  return 0;
}

async function watch(current: () => WorkerRecord | undefined): Promise<void> {
  const startedAt = Date.now();
  const isDue = ({ isReady, idleMs }: WorkerRecord): boolean =>
    isReady ? msSinceUse() > (idleMs ?? Infinity) : Date.now() - startedAt > ABANDONED_MS;
  const stopIfIdle = async (): Promise<void> => {
    const record = current();
    const health = record && (await healthOf(record));
    if (health && unfinishedJobs(health) > 0) markUse();
    else if (record && isDue(record)) await stopWorker(record);
  };
  for (let record = current(); record; record = current()) {
    // The container engine restarts a worker that is to stay, so that needs no keeper.
    if (record.isReady && record.idleMs === null && record.runtime !== 'local') return;
    if (isDue(record)) await withWorkerLock(stopIfIdle);
    await sleep(LOOK_EVERY_MS);
  }
}

function startLocal(args: string[]): ChildProcess {
  const log = openSync(logFile(), 'a', 0o600);
  const worker = startLogging(process.execPath, [packageFile(WORKER_BUNDLE), ...args], log, { dropsStdout: true });
  closeSync(log);
  if (worker.pid) rememberProcess(worker.pid);
  return worker;
}
