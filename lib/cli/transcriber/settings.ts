import { usageFailure } from '../../system/errors.ts';
import type { TranscriptionSettings } from '../../transcription/settings.ts';
import type { Invocation } from '../command.ts';

/** Here a typed --model, --runtime, --gpus or --base-image is the transcriber's. A configured one is meant for Codex. */
export function transcriptionSettings({
  options,
  typed: given,
}: Invocation): Record<'settings' | 'typed', TranscriptionSettings> {
  const { model, runtime, gpus, 'base-image': baseImage } = given;
  if (runtime === 'devpod' || runtime === 'devsy' || runtime === 'container') {
    throw usageFailure(`The transcriber does not run on --runtime ${runtime}.`, 'Choose docker, podman or local.');
  }
  const short: TranscriptionSettings = {
    'transcription-model': model,
    'transcription-runtime': runtime,
    'transcription-gpus': gpus,
    'transcription-base-image': baseImage,
  };
  const typed = { ...given, ...Object.fromEntries(Object.entries(short).filter(([, value]) => value !== undefined)) };
  return { settings: { ...options, ...typed }, typed };
}
