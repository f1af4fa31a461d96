import { settingsIn } from '../../settings/table.ts';
import { without } from '../../settings/uses.ts';
import { type Command, type Definition, lazily } from '../command.ts';
import { SHORT_FORMS } from './transcribe-command.ts';

const STATUS: Command = {
  usage: 'transcriber status',
  describe: 'Say whether it is running, with which model, and on what',
  settings: ['transcription-service-url', 'transcription-plain-http'],
  options: ['json'],
  run: lazily(() => import('./control.ts'), 'status'),
};

export const command: Definition = {
  ...STATUS,
  subcommands: [
    {
      usage: 'transcriber start',
      settings: without(
        settingsIn('Transcription'),
        'transcription-service-url',
        'transcription-plain-http',
        'transcription-idle-minutes',
      ),
      describe: 'Start it, to stay until it is stopped',
      ...SHORT_FORMS,
      run: lazily(() => import('./control.ts'), 'start'),
    },
    {
      usage: 'transcriber stop',
      describe: 'Stop it, and keep its models and jobs',
      run: lazily(() => import('./control.ts'), 'stop'),
    },
    STATUS,
    {
      usage: 'transcriber logs',
      describe: 'Print the end of its log',
      options: ['limit'],
      run: lazily(() => import('./control.ts'), 'logs'),
    },
  ],
};
