import { SETTING_GROUPS } from '../../settings/table.ts';
import type { Command } from '../commands.ts';
import { without } from '../used-settings.ts';

const PLAIN = { mostOperands: 0, worktree: 'ignores' } as const;
const SHORT_FORMS = 'Here --model, --runtime, --gpus and --base-image are short for their --transcription- forms.';

export const TRANSCRIBE_COMMAND: Command = {
  usage: 'transcribe FILE...',
  settings: SETTING_GROUPS.Transcription,
  describe: 'Print what is said in recordings; - reads one from stdin',
  remark: SHORT_FORMS,
  options: ['format', 'language', 'output'],
  mostOperands: Infinity,
  completes: ['files'],
  worktree: 'ignores',
  load: () => import('./transcribe.ts'),
};

const STATUS: Command = {
  ...PLAIN,
  usage: 'transcriber status',
  settings: ['transcription-service-url', 'transcription-plain-http'],
  describe: 'Say whether it is running, with which model, and on what',
  options: ['json'],
  load: () => import('./status.ts'),
};

export const TRANSCRIBER_COMMAND: Command = {
  ...STATUS,
  usage: 'transcriber COMMAND',
  describe: 'The Whisper worker behind transcribe: start, stop, status, logs',
  subcommands: new Map(
    Object.entries<Command>({
      start: {
        ...PLAIN,
        usage: 'transcriber start',
        settings: without(
          SETTING_GROUPS.Transcription,
          'transcription-service-url',
          'transcription-plain-http',
          'transcription-idle-minutes',
        ),
        describe: 'Start it, to stay until it is stopped',
        remark: SHORT_FORMS,
        load: async () => ({ run: (await import('./control.ts')).start }),
      },
      stop: {
        ...PLAIN,
        usage: 'transcriber stop',
        describe: 'Stop it, and keep its models and jobs',
        load: async () => ({ run: (await import('./control.ts')).stop }),
      },
      status: STATUS,
      logs: {
        ...PLAIN,
        usage: 'transcriber logs',
        describe: 'Print the end of its log',
        options: ['limit'],
        load: async () => ({ run: (await import('./control.ts')).logs }),
      },
    }),
  ),
};
