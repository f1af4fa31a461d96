import { settingsIn } from '../../settings/table.ts';
import { type Definition, lazily } from '../command.ts';

/** A typed --model is the transcriber's here. A configured one is meant for Codex. */
export const SHORT_FORMS: Pick<Definition, 'remark' | 'shortForms'> = {
  remark: 'Here --model, --runtime, --gpus and --base-image are short for their --transcription- forms.',
  shortForms: {
    model: 'transcription-model',
    runtime: 'transcription-runtime',
    gpus: 'transcription-gpus',
    'base-image': 'transcription-base-image',
  },
};

export const command: Definition = {
  ...SHORT_FORMS,
  settings: settingsIn('Transcription'),
  options: ['format', 'language', 'output'],
  mostOperands: Infinity,
  completes: ['files'],
  readsRest: true,
  run: lazily(() => import('./transcribe.ts'), 'run'),
};
