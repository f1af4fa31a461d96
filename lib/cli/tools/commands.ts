import type { Completer } from '../../settings/option.ts';
import type { SettingName } from '../../settings/table.ts';
import { type Command, type Definition, lazily } from '../command.ts';

const PACK_SETTINGS: SettingName[] = ['tools', 'research-tools', 'mcp-config', 'mcp-scripts'];

const TAKES_PACKS = {
  mostOperands: Infinity,
  completes: Array<Completer>(20).fill('packs'),
};

const LIST: Command = {
  ...TAKES_PACKS,
  usage: 'tools list [PACK]',
  describe: "List the packs and your own servers, or one pack's tools",
  settings: PACK_SETTINGS,
  options: ['json'],
  mostOperands: 1,
  completes: ['packs'],
  run: lazily(() => import('./list.ts'), 'run'),
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    LIST,
    {
      ...TAKES_PACKS,
      usage: 'tools enable PACK...',
      describe: 'Give these packs, or all, to every session',
      settings: ['tools-venv'],
      run: lazily(() => import('./switch.ts'), 'enable'),
    },
    {
      ...TAKES_PACKS,
      usage: 'tools disable PACK...',
      describe: 'Undo that, and keep their keys',
      run: lazily(() => import('./switch.ts'), 'disable'),
    },
    {
      ...TAKES_PACKS,
      usage: 'tools auth PACK',
      describe: "Ask for a pack's keys, or read NAME=value lines from stdin; then sign in",
      options: ['remove'],
      readsRest: true,
      completes: ['packs'],
      run: lazily(() => import('./auth.ts'), 'run'),
    },
    {
      ...TAKES_PACKS,
      usage: 'tools check [PACK...]',
      describe: 'Say what each pack lacks, with no paid call',
      settings: [...PACK_SETTINGS, 'tools-venv'],
      options: ['json'],
      run: lazily(() => import('./check.ts'), 'run'),
    },
    {
      usage: 'tools log',
      describe: 'List what agents sent, deleted or scheduled, and what was refused',
      options: ['json', 'limit'],
      run: lazily(() => import('./log.ts'), 'run'),
    },
  ],
};
