import { usageFailure } from '../system/errors.ts';
import { hostPath, withHome } from '../system/paths.ts';

export type TranscriberRuntime = 'docker' | 'podman' | 'local';

/** The settings that concern transcription, by their names in the table. */
export interface TranscriptionSettings {
  'transcription-service-url'?: string;
  'transcription-plain-http'?: boolean;
  'transcription-runtime'?: TranscriberRuntime | 'auto';
  'transcription-model'?: string;
  'transcription-gpus'?: string;
  'transcription-base-image'?: string;
  'transcription-port'?: string;
  'transcription-idle-minutes'?: string;
}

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

export function transcriberOptionsOf(settings: TranscriptionSettings): TranscriberOptions {
  const { 'transcription-runtime': runtime, 'transcription-model': model } = settings;
  const { 'transcription-gpus': gpus, 'transcription-base-image': baseImage, 'transcription-port': port } = settings;
  checkForm(gpus, /^\w[\w:-]*(, ?\w[\w:-]*)*$/, "transcriber's GPUs", 'all, none, or devices such as 0,1');
  checkForm(baseImage, /^[a-z\d][\w.:/@-]*$/i, "transcriber's base image", 'the name of an image');
  checkForm(port, { test: (text) => /^\d+$/.test(text) && Number(text) < 65_536 }, "transcriber's port", '0 to 65535');
  const options: TranscriberOptions = {
    runtime: runtime === 'auto' ? undefined : runtime,
    model: model && (/\/|\.bin$/i.test(model) ? hostPath(withHome(model)) : model.trim().toLowerCase()),
    gpus: gpus?.replaceAll(' ', '').replace(/^(all|none)$/i, (word) => word.toLowerCase()),
    baseImage,
    port,
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value));
}

export function idleMsOf({
  'transcription-idle-minutes': minutes = DEFAULT_IDLE_MINUTES,
}: TranscriptionSettings): number {
  checkForm(minutes, /^(?=.*[1-9])\d*\.?\d+$/, "transcriber's idle minutes", 'a number above 0');
  return Number(minutes) * 60_000;
}

function checkForm(value: string | undefined, form: Pick<RegExp, 'test'>, what: string, example: string): void {
  if (value !== undefined && !form.test(value))
    throw usageFailure(`The ${what} cannot be "${value}".`, `Give ${example}.`);
}
