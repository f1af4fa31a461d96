import { getRequestListener } from '@hono/node-server';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { newJobEnd, setProcessCaller } from '../lib/system/caller.ts';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { NOBODY } from '../lib/system/user.ts';
import type { ListeningEvent } from './api.ts';
import { readArguments } from './arguments.ts';
import { EngineSupervisor } from './engine.ts';
import { log } from './log.ts';
import { ENGINE_ARGUMENT, serveEngine } from './onnx/serve.ts';
import { requireProgram } from './programs.ts';
import { JobQueue } from './queue.ts';
import type { EngineSettings } from './recognition.ts';
import { workerRefusalOf } from './refusals.ts';
import { routes } from './routes.ts';
import { JobStore } from './store.ts';
import { runJobs } from './worker.ts';

const HOUR_MS = 3600_000;

async function main(): Promise<void> {
  if (process.argv[2] === ENGINE_ARGUMENT) return serveEngine(JSON.parse(process.argv[3]!) as EngineSettings);
  setProcessCaller({
    env: process.env,
    cwd: () => process.cwd(),
    stdio: process,
    job: { ended: newJobEnd().signal },
    user: NOBODY,
  });
  const { data, modelName, token, host, port, ...settings } = readArguments(process.argv.slice(2));
  if (!settings.onnxRuntime) requireProgram(settings.isResident ? 'whisper-server' : 'whisper-cli');
  requireProgram('ffmpeg');

  const store = new JobStore(data);
  const queue = new JobQueue(store);
  const engine = new EngineSupervisor({ ...settings, workingFolder: store.scratch });
  const worker = { modelName, engine, queue, store };
  process.on('exit', (status) => status === 0 && queue.putBack());
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(0));
  // The process that started the worker may end, and close these pipes.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  setInterval(() => queue.prune(), HOUR_MS);

  // Node's default limit of five minutes is too short for a large upload.
  const listener = getRequestListener(routes(worker, token).fetch);
  const server = createServer({ requestTimeout: HOUR_MS }, (request, response) => void listener(request, response));
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const fix = 'Choose another --port or --host.';
    throw new Failure('cannot-listen', `Cannot listen: ${messageOf(cause)}`, { fix, cause });
  });
  const listening: ListeningEvent = { event: 'listening', host, port: (server.address() as AddressInfo).port };
  console.log(JSON.stringify(listening));
  log(`Listening on ${host}, port ${listening.port}. Loading ${modelName}.`);
  await Promise.all([engine.supervise(), runJobs(worker)]);
}

main().catch((cause: unknown) => {
  const { error, code, fix } = workerRefusalOf(cause);
  log(`${error}\n${fix}`);
  process.exit(code === 'usage' ? 2 : 1);
});
