import { getRequestListener } from '@hono/node-server';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setProcessCaller } from '../lib/system/caller.ts';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { findOnPath } from '../lib/system/processes.ts';
import { NOBODY } from '../lib/system/user.ts';
import type { Listening } from './api.ts';
import { readArguments } from './arguments.ts';
import { Engine } from './engine.ts';
import { log } from './log.ts';
import { findWhisperCli } from './programs.ts';
import { Queue } from './queue.ts';
import { refusalOf } from './refusals.ts';
import { routes } from './routes.ts';
import { Store } from './store.ts';
import { runJobs } from './worker.ts';

const HOUR_MS = 3600_000;

async function main(): Promise<void> {
  setProcessCaller({ env: process.env, cwd: () => process.cwd(), stdio: process, user: NOBODY });
  const { data, modelName, token, host, port, ...settings } = readArguments(process.argv.slice(2));
  const program = settings.isResident ? findOnPath('whisper-server') : findWhisperCli();
  if (!program || !findOnPath('ffmpeg')) {
    const missing = program ? 'ffmpeg' : settings.isResident ? 'whisper-server' : 'whisper-cli';
    throw new Failure('cannot-start', `${missing} is not on PATH.`, { fix: 'Install it, then try again.' });
  }

  const store = new Store(data);
  const queue = new Queue(store);
  const engine = new Engine({ ...settings, program, workingFolder: store.scratch });
  const worker = { modelName, engine, queue, store };
  process.on('exit', (status) => status === 0 && queue.putBack());
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(0));
  // Whoever started us may go away.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  setInterval(() => queue.prune(), HOUR_MS);

  // Node's own five minutes are too few for a large upload.
  const listener = getRequestListener(routes(worker, token).fetch);
  const server = createServer({ requestTimeout: HOUR_MS }, (request, response) => void listener(request, response));
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const fix = 'Choose another --port or --host.';
    throw new Failure('cannot-listen', `Cannot listen: ${messageOf(cause)}`, { fix, cause });
  });
  const listening: Listening = { event: 'listening', host, port: (server.address() as AddressInfo).port };
  console.log(JSON.stringify(listening));
  log(`Listening on ${host}, port ${listening.port}. Loading ${modelName}.`);
  await Promise.all([engine.supervise(), runJobs(worker)]);
}

main().catch((cause: unknown) => {
  const { error, code, fix } = refusalOf(cause);
  log(`${error}\n${fix}`);
  process.exit(code === 'usage' ? 2 : 1);
});
