import type { Health } from '../../../gpu-worker/api.ts';
import { note } from '../../system/dialog.ts';
import { printable } from '../../system/printable.ts';
import { TranscriberClient } from '../../transcription/client.ts';
import { handleOf } from '../../transcription/place.ts';
import { endpointOf, healthOf, readRecord, tokenFile } from '../../transcription/record.ts';
import { serviceEndpoint } from '../../transcription/service.ts';
import type { Invocation } from '../command.ts';
import { jsonText, printAsIs } from '../output.ts';

interface Status {
  state: 'running' | 'starting' | 'stopped';
  runtime?: string;
  url?: string;
  tokenFile?: string;
  /** Null if it stays until it is stopped. */
  idleMinutes?: number | null;
  whyNoGpu?: string;
  health?: Health;
}

export async function run({ options }: Invocation): Promise<number> {
  const service = serviceEndpoint(options);
  const status = service ? await ofService(new TranscriberClient(service)) : await ofOurs();
  printAsIs(options.json ? jsonText(status) : printable(details(status)));
  if (status.state === 'stopped') note('`codex-devpod transcriber start` starts it, and so does `transcribe`.');
  return status.state === 'running' ? 0 : 1;
}

async function ofService(client: TranscriberClient): Promise<Status> {
  const health = await client.health();
  return { state: health.model_loaded ? 'running' : 'starting', runtime: 'service', url: client.url, health };
}

async function ofOurs(): Promise<Status> {
  const record = readRecord();
  const health = record && (await healthOf(record));
  if (!record || !(health ?? (await (await handleOf(record)).isAlive()))) return { state: 'stopped' };
  const { runtime, idleMs, whyNoGpu } = record;
  const state = record.isReady && health?.model_loaded ? 'running' : 'starting';
  const { url } = endpointOf(record);
  return { state, runtime, url, tokenFile: tokenFile(), idleMinutes: idleMs && idleMs / 60_000, whyNoGpu, health };
}

function details({ state, runtime, url, tokenFile, idleMinutes, whyNoGpu, health }: Status): string {
  const rows = {
    Transcriber: url ? `${state} at ${url} (${runtime})` : state,
    Model: health?.model_name,
    Device: health?.device && `${health.device}${whyNoGpu ? `; no GPU: ${whyNoGpu}` : ''}`,
    Jobs: health && `${health.queue.processing} running, ${health.queue.queued} queued`,
    Stops: idleMinutes && `after ${idleMinutes} idle minutes`,
    Token: tokenFile,
  };
  return Object.entries(rows)
    .flatMap(([name, value]) => (value ? [`${name.padEnd(12)} ${value}`] : []))
    .join('\n');
}
