import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_PORT, type Health } from '../../gpu-worker/api.ts';
import { withLock } from '../store/lock.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { startAndLeave } from '../system/processes.ts';
import { newToken } from '../system/secrets.ts';
import { checksumOf, type Model, modelOf, voiceModelFor } from './model-files.ts';
import { DEFAULT_MODELS } from './models.ts';
import { choosePlace, handleOf, type Place, type Site } from './place.ts';
import { healthOf, markUse, packageFile, readRecord, tokenFile, transcriberPath } from './record.ts';
import { thisBoot, type WorkerRecord, workerStamp, writeRecord } from './record.ts';
import { type Reporter, reporterFor } from './reporter.ts';

type Order = Pick<WorkerRecord, 'wishes' | 'idleMs'> & { isQuiet: boolean };
type Started = { record: WorkerRecord; health: Health };

const LOCK_LIMIT_MS = 3 * 60 * 60_000;
const LOAD_LIMIT_MS = 10 * 60_000;
const POLL_MS = 100;
const LINES_SHOWN = 12;

export const lockFile = (): string => transcriberPath('start');

/** Runs `work` while nobody else starts or stops the worker. */
export function withWorkerLock<Result>(work: () => Promise<Result>, isQuiet: boolean): Promise<Result> {
  return withLock(lockFile(), work, { activity: 'starting the transcriber', isQuiet, timeoutMs: LOCK_LIMIT_MS });
}

/** Under the lock. Says whether there was one. */
export async function stopWorker(record = readRecord()): Promise<boolean> {
  if (!record) return false;
  // First, so that the keeper does not bring it back.
  writeRecord(undefined);
  await (await handleOf(record)).stop().catch((error: unknown) => {
    if (hasCode(error, 'cannot-start')) return;
    writeRecord(record);
    throw error;
  });
  return true;
}

/** Under the lock. Takes the place of a running worker only once its image and model are at hand. */
export async function launchWorker(order: Order): Promise<WorkerRecord> {
  const reporter = reporterFor(order.isQuiet);
  const named = order.wishes.model === undefined ? undefined : modelOf(order.wishes.model);
  const place = await choosePlace(order.wishes, reporter);
  if (!readText(tokenFile())?.trim()) writeAtomically(tokenFile(), `${newToken()}\n`);
  const run = (site: Site, model: Model): Promise<Started> =>
    runOn(place, site, model, order, reporter).catch(async (error: unknown) => {
      if (!hasCode(error, 'transcriber-failed') || !(await discardDamaged(site, model))) throw error;
      reporter.warn('A stored model is damaged, so it is being fetched again.');
      return runOn(place, site, model, order, reporter);
    });
  const [large, small] = [modelOf(DEFAULT_MODELS.gpu), modelOf(DEFAULT_MODELS.cpu)];

  let started: Started | undefined;
  const isDeclined = order.wishes.gpus === 'none';
  let whyNoGpu = isDeclined ? 'you turned it off' : await place.whyNoGpu();
  if (!whyNoGpu) {
    const site = await place.prepare(true);
    try {
      // The small model shows whether the large one is worth its download.
      const first = named ?? (site.hasModel(large) ? large : small);
      started = await run(site, first);
      if (!started.health.gpu_available) whyNoGpu = 'whisper.cpp found none that it can use';
      if (whyNoGpu && first === large) started = await run(site, small);
      else if (!whyNoGpu && first === small) started = await run(site, large);
    } catch (error) {
      if (!hasCode(error, 'transcriber-failed')) throw error;
      reporter.warn(messageOf(error));
      [started, whyNoGpu] = [undefined, 'the transcriber did not start on it'];
    }
  }
  if (whyNoGpu && !isDeclined) reporter.note(`Using the CPU, with ${(named ?? small).name}. No GPU: ${whyNoGpu}.`);
  started ??= await run(await place.prepare(false), named ?? small);

  const record = { ...started.record, idleMs: order.idleMs, whyNoGpu, isReady: true };
  markUse();
  writeRecord(record);
  return record;
}

/** Reading gigabytes takes long, so a stored model is only checked once it has failed to load. */
async function discardDamaged(site: Site, model: Model): Promise<boolean> {
  let wasDamaged = false;
  for (const each of model.file ? [] : [model, voiceModelFor(model)]) {
    const checksum = each && (await checksumOf(each).catch(() => undefined));
    if (checksum && (await site.discardIfDamaged(each, checksum))) wasDamaged = true;
  }
  return wasDamaged;
}

async function runOn(place: Place, site: Site, model: Model, order: Order, reporter: Reporter): Promise<Started> {
  const modelFile = await site.provideModel(model);
  const voice = voiceModelFor(model);
  const withoutVoice = (error: unknown): undefined => {
    if (!(error instanceof Failure)) throw error;
    reporter.warn(`${error.message}\nUntil the next start, the transcriber finds speech by its own, simpler means.`);
  };
  const voiceFile = voice && (await site.provideModel(voice).catch(withoutVoice));
  await stopWorker();

  const { wishes, idleMs } = order;
  const port = await choosePort(wishes.port);
  const instance = randomUUID();
  const record: WorkerRecord = {
    ...place.identity,
    instance,
    boot: thisBoot(),
    port,
    wishes,
    idleMs,
    stamp: workerStamp(),
    isReady: false,
  };
  writeRecord(record);
  try {
    return await reporter.withProgress(`Starting the transcriber with ${model.name}`, async () => {
      record.arguments = await site.launch({ modelFile, modelName: model.name, voiceFile, port });
      // The keeper reads it at once.
      writeRecord(record);
      record.keeperPid = startKeeper(instance);
      writeRecord(record);
      return { record, health: await awaitModel(record) };
    });
  } catch (error) {
    await stopWorker(record).catch(() => undefined);
    throw error;
  }
}

function startKeeper(instance: string): number | undefined {
  const args = [packageFile('dist/codex-devpod.cjs'), '__keep-transcriber', instance];
  return startAndLeave(process.execPath, args, { cwd: transcriberPath() });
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

/** Chosen here, because Docker would give a restarted container another. */
async function choosePort(wish: string | undefined): Promise<number> {
  const server = createServer();
  const listen = (port: number): Promise<unknown> => once(server.listen(port, '127.0.0.1'), 'listening');
  await listen(Number(wish ?? DEFAULT_PORT)).catch((cause: unknown) => {
    if (wish === undefined) return listen(0);
    const fix = 'Choose another with --transcription-port, or 0 for a free one.';
    throw new Failure('port-taken', `The transcriber cannot have port ${wish}: ${messageOf(cause)}`, { fix, cause });
  });
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
