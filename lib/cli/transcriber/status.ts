import { note } from '../../system/dialog.ts';
import { printable } from '../../system/printable.ts';
import { type TranscriberStatus, transcriberStatus } from '../../transcription/status.ts';
import type { Invocation } from '../command.ts';
import { jsonText, printAsIs } from '../output.ts';

export async function run({ options }: Invocation): Promise<number> {
  const status = await transcriberStatus(options);
  printAsIs(options.json ? jsonText(status) : printable(details(status)));
  if (status.state === 'stopped') note('`codex-devpod transcriber start` starts it, and so does `transcribe`.');
  return status.state === 'running' ? 0 : 1;
}

function details({ state, runtime, url, tokenFile, idleMinutes, whyNoGpu, health }: TranscriberStatus): string {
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
