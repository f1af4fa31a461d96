import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_PORT, type Health } from '../../gpu-worker/api.ts';
import { withLock } from '../store/lock.ts';
import { note, warn, withProgress } from '../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { freePort } from '../system/free-port.ts';
import { birthOf } from '../system/liveness.ts';
import { startAndLeave } from '../system/processes.ts';
import { newToken } from '../system/secrets.ts';
import type { Backend, Device, PreparedBackend } from './backend.ts';
import { checksumOf, modelOf, voiceModelFor, type WhisperModel } from './model-files.ts';
import { DEFAULT_MODELS } from './models.ts';
import { healthOf, markUse, packageFile, readWorkerRecord, tokenFile, transcriberPath } from './record.ts';
import { thisBoot, type WorkerRecord, workerStamp, writeWorkerRecord } from './record.ts';
import type { TranscriberOptions } from './settings.ts';
import { handleOf } from './status.ts';

type StartRequest = Pick<WorkerRecord, 'wishes' | 'idleMs'>;
type Started = { record: WorkerRecord; health: Health };

const LOCK_LIMIT_MS = 3 * 60 * 60_000;
const LOAD_LIMIT_MS = 10 * 60_000;
const POLL_MS = 100;
const LINES_SHOWN = 12;
/** How the log tells of an engine that has died of an illegal instruction. */
const ILLEGAL_INSTRUCTION = 'status 132';

export const lockFile = (): string => transcriberPath('start');

/** Runs `work` while nobody else starts or stops the worker. */
export function withWorkerLock<Result>(work: () => Promise<Result>): Promise<Result> {
  return withLock(lockFile(), work, { activity: 'starting the transcriber', timeoutMs: LOCK_LIMIT_MS });
}

/** Stops the worker, and says whether there was one. Call this under the lock. */
export async function stopWorker(record = readWorkerRecord()): Promise<boolean> {
  if (!record) return false;
  // The record goes first, so that the keeper does not restart the worker.
  writeWorkerRecord(undefined);
  await (await handleOf(record)).stop().catch((error: unknown) => {
    if (hasCode(error, 'cannot-start')) return;
    writeWorkerRecord(record);
    throw error;
  });
  return true;
}

/** Starts a worker, which replaces a running one only once its image and model are ready. Call this under the lock. */
export async function launchWorker(request: StartRequest): Promise<WorkerRecord> {
  const named = request.wishes.model === undefined ? undefined : modelOf(request.wishes.model);
  const backend = await chooseBackend(request.wishes);
  if (!readText(tokenFile())?.trim()) writeAtomically(tokenFile(), `${newToken()}\n`);
  const run = (prepared: PreparedBackend, model: WhisperModel): Promise<Started> =>
    runOn(backend, prepared, model, request).catch(async (error: unknown) => {
      if (!hasCode(error, 'transcriber-failed') || !(await discardDamaged(prepared, model))) throw error;
      warn('A stored model is damaged, so it is being fetched again.');
      return runOn(backend, prepared, model, request);
    });
  const [large, small] = [modelOf(DEFAULT_MODELS.gpu), modelOf(DEFAULT_MODELS.cpu)];

  const runOnGpu = async (device: Device): Promise<Started | string> => {
    const prepared = await backend.prepare(device);
    try {
      // The small model shows whether the large one is worth its download.
      const first = named ?? (prepared.hasModel(large) ? large : small);
      const trial = await run(prepared, first);
      if (!trial.health.gpu_available) return 'whisper.cpp found none that it can use';
      return first === small ? await run(prepared, large) : trial;
    } catch (error) {
      if (!hasCode(error, 'transcriber-failed')) throw error;
      const isOfImage = device === 'gpu' && backend.identity.runtime !== 'local';
      if (isOfImage && messageOf(error).includes(ILLEGAL_INSTRUCTION)) return runOnGpu('gpu-recompiled');
      warn(messageOf(error));
      return 'the transcriber did not start on it';
    }
  };

  const isDeclined = request.wishes.gpus === 'none';
  const onGpu = isDeclined ? 'you turned it off' : ((await backend.whyNoGpu()) ?? (await runOnGpu('gpu')));
  const whyNoGpu = typeof onGpu === 'string' ? onGpu : undefined;
  if (whyNoGpu && !isDeclined) note(`Using the CPU, with ${(named ?? small).name}. No GPU: ${whyNoGpu}.`);
  const started = typeof onGpu === 'string' ? await run(await backend.prepare('cpu'), named ?? small) : onGpu;

  const record = { ...started.record, idleMs: request.idleMs, whyNoGpu, isReady: true };
  markUse();
  writeWorkerRecord(record);
  return record;
}

async function chooseBackend(options: TranscriberOptions): Promise<Backend> {
  if (options.runtime === 'local') return (await import('./local.ts')).localBackend();
  return (await import('./container.ts')).containerBackend(options);
}

/** Reading gigabytes takes long, so a stored model is only checked once it has failed to load. */
async function discardDamaged(prepared: PreparedBackend, model: WhisperModel): Promise<boolean> {
  let wasDamaged = false;
  for (const each of model.file ? [] : [model, voiceModelFor(model)]) {
    const checksum = each && (await checksumOf(each).catch(() => undefined));
    if (checksum && (await prepared.discardIfDamaged(each, checksum))) wasDamaged = true;
  }
  return wasDamaged;
}

async function runOn(
  backend: Backend,
  prepared: PreparedBackend,
  model: WhisperModel,
  request: StartRequest,
): Promise<Started> {
  const modelFile = await prepared.provideModel(model);
  const voice = voiceModelFor(model);
  const withoutVoice = (error: unknown): undefined => {
    if (!(error instanceof Failure)) throw error;
    warn(`${error.message}\nUntil the next start, the transcriber finds speech by its own, simpler means.`);
  };
  const voiceFile = voice && (await prepared.provideModel(voice).catch(withoutVoice));
  await stopWorker();

  const { wishes, idleMs } = request;
  const port = await choosePort(wishes.port);
  const instance = randomUUID();
  const record: WorkerRecord = {
    ...backend.identity,
    instance,
    boot: thisBoot(),
    port,
    wishes,
    idleMs,
    stamp: workerStamp(),
    isReady: false,
  };
  writeWorkerRecord(record);
  try {
    return await withProgress(`Starting the transcriber with ${model.name}`, async () => {
      record.arguments = await prepared.launch({ modelFile, modelName: model.name, voiceFile, port });
      // The keeper reads the record as soon as it starts.
      writeWorkerRecord(record);
      Object.assign(record, startKeeper(instance));
      writeWorkerRecord(record);
      return { record, health: await awaitModel(record) };
    });
  } catch (error) {
    await stopWorker(record).catch(() => undefined);
    throw error;
  }
}

function startKeeper(instance: string): Pick<WorkerRecord, 'keeperPid' | 'keeperBirth'> {
  const args = [packageFile('dist/codex-devpod.cjs'), '__keep-transcriber', instance];
  const keeperPid = startAndLeave(process.execPath, args, { cwd: transcriberPath() });
  return keeperPid === undefined ? {} : { keeperPid, keeperBirth: birthOf(keeperPid) };
}

async function awaitModel(record: WorkerRecord): Promise<Health> {
  const handle = await handleOf(record);
  const until = Date.now() + LOAD_LIMIT_MS;
  while (Date.now() < until) {
    const health = await healthOf(record, 5);
    if (health?.model_loaded) return health;
    if (!(await handle.isAlive())) break;
    await sleep(POLL_MS);
  }
  const problem = Date.now() < until ? 'ended as it started' : `did not answer on port ${record.port} in time`;
  const log = (await handle.log(LINES_SHOWN)).replaceAll(/^/gm, '  ');
  throw new Failure('transcriber-failed', `The transcriber ${problem}:\n${log}`, {
    fix: 'Correct the cause. If memory is short, choose a smaller --model, such as base-q8_0.',
  });
}

/** We choose even a free port ourselves, because Docker would give a restarted container another. */
function choosePort(wanted: string | undefined): Promise<number> {
  return freePort(Number(wanted ?? DEFAULT_PORT)).catch((cause: unknown) => {
    if (wanted === undefined) return freePort();
    const fix = 'Choose another with --transcription-port, or 0 for a free one.';
    throw new Failure('port-taken', `The transcriber cannot have port ${wanted}: ${messageOf(cause)}`, { fix, cause });
  });
}
