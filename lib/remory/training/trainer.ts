import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { withLock } from '../../store/lock.ts';
import { silently } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { saving } from '../../system/files.ts';
import { poll } from '../../system/poll.ts';
import { exitStatus, startLogging } from '../../system/processes.ts';
import { gpuUuids } from './gpus.ts';
import { type Pool, readTrainingFile, writeTrainingFile } from './pool.ts';
import { readProgress, recordWorker } from './progress.ts';
import { pythonOptions, type TrainerInstallation } from './python.ts';
import { trainerSettings, type TrainingRequest } from './settings.ts';

/** How long a new worker is watched for its first report, in case it cannot run at all. */
const FIRST_REPORT_MS = 10_000;
const POLL_MS = 50;
const LOG_FLAGS = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW;

export const logOf = ({ root }: Pool): string => path.join(root, 'worker.log');

/** Starts Remory's worker, which outlives us, unless one is running. */
export function startTrainer(
  pool: Pool,
  request: TrainingRequest,
  signal: AbortSignal,
): Promise<'started' | 'running' | 'kept'> {
  return withControl(pool, async () => {
    const { isRunning, isStopping, host } = readProgress(pool);
    if (isRunning) {
      if (host === hostname()) await refuseChange(pool, request);
      remove(pool, 'STOP');
      return isStopping ? 'kept' : 'running';
    }
    const settings = await trainerSettings(pool, request);
    signal.throwIfAborted();
    writeTrainingFile(pool.root, 'config.json', settings);
    remove(pool, 'STOP');
    // The last worker's report would pass for the new one's.
    remove(pool, 'status.json');
    await launch(pool, settings);
    return 'started';
  });
}

/** Asks the worker to save and end. False if there is none. */
export function stopTrainer(pool: Pool): Promise<boolean> {
  return withControl(pool, () => {
    // An idle worker can end as soon as it sees the file, so this is read first.
    const { isRunning } = readProgress(pool);
    // The file is written even if no worker runs: a learner may have outlived a worker that was killed.
    writeTrainingFile(pool.root, 'STOP', { requested_at: Date.now() / 1000 });
    return Promise.resolve(isRunning);
  });
}

function withControl<Result>({ root }: Pool, work: () => Promise<Result>): Promise<Result> {
  const options = { activity: 'starting the trainer', timeoutMs: 120_000 };
  // The command may have been given in the TUI, which has the terminal.
  return silently(() => withLock(path.join(root, 'codex-devpod'), work, options));
}

/** A running worker does not read its settings again, so other GPUs are refused. */
async function refuseChange(pool: Pool, request: TrainingRequest): Promise<void> {
  if (request.gpus === undefined) return;
  const { gpus } = readTrainingFile(pool.root, 'config.json');
  if (isDeepStrictEqual(new Set(await gpuUuids(request.gpus)), new Set([gpus].flat()))) return;
  throw new Failure('trainer-running', 'The trainer is already running, on other GPUs.', {
    fix: 'Run `remory stop`, and train again when `remory status` says that it has stopped.',
  });
}

function remove({ root }: Pool, name: string): void {
  const file = path.join(root, name);
  saving(file, () => rmSync(file, { force: true }));
}

async function launch(pool: Pool, { python, source }: TrainerInstallation): Promise<void> {
  const log = saving(logOf(pool), () => openSync(logOf(pool), LOG_FLAGS, 0o600));
  const PYTHONPATH = ['src', 'training'].map((folder) => path.join(source, folder)).join(path.delimiter);
  const worker = startLogging(python, ['-m', 'remory.online.worker', pool.root], log, {
    // The worker only coordinates. It gives the GPUs to the learners that it starts.
    ...pythonOptions({ PYTHONPATH, PYTHONUNBUFFERED: '1', CUDA_VISIBLE_DEVICES: '' }),
    detached: true,
  });
  closeSync(log);
  if (worker.pid === undefined) return void (await exitStatus(worker));
  worker.unref();
  try {
    recordWorker(pool, worker.pid);
  } catch (error) {
    // A worker without a record could never be found again.
    worker.kill();
    throw error;
  }

  await poll(() => readProgress(pool).phase !== 'starting', { limitMs: FIRST_REPORT_MS, everyMs: POLL_MS });
  const { isRunning, phase, detail } = readProgress(pool);
  if (isRunning && phase !== 'failed') return;
  throw new Failure('trainer-failed', `The trainer ended as it started${detail ? `: ${detail}` : '.'}`, {
    fix: `See ${logOf(pool)}.`,
  });
}
