import path from 'node:path';
import type { Settings } from '../settings/table.ts';
import { usageFailure } from '../system/errors.ts';

export type TranscriberRuntime = 'docker' | 'podman' | 'local';

/** What the user asks of our own worker. We choose whatever is left out. */
export interface TranscriberOptions {
  runtime?: TranscriberRuntime;
  /** A published model's name, or the absolute path of a file. */
  model?: string;
  /** `all`, `none`, or devices with commas between. */
  gpus?: string;
  baseImage?: string;
  port?: string;
}

const DEFAULT_IDLE_MINUTES = '15';

export function transcriberOptionsOf(settings: Settings): TranscriberOptions {
  const { 'transcription-runtime': runtime, 'transcription-model': model } = settings;
  const options: TranscriberOptions = {
    runtime: runtime === 'auto' ? undefined : runtime,
    model: model && (path.isAbsolute(model) ? model : model.trim().toLowerCase()),
    gpus: settings['transcription-gpus']?.replaceAll(' ', '').replace(/^(all|none)$/i, (word) => word.toLowerCase()),
    baseImage: settings['transcription-base-image'],
    port: settings['transcription-port']?.toString(),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value));
}

export function idleMsOf({ 'transcription-idle-minutes': minutes = DEFAULT_IDLE_MINUTES }: Settings): number {
  if (/^(?=.*[1-9])\d*\.?\d+$/.test(minutes)) return Number(minutes) * 60_000;
  throw usageFailure(`The transcriber's idle minutes cannot be "${minutes}".`, 'Give a number above 0.');
}
