import { FILTER_SETTINGS, RUN_SETTINGS } from '../../settings/uses.ts';
import { type Command, type Definition, lazily } from '../command.ts';
import { POD_SETTINGS, TASK_OPTIONS } from '../task/wishes.ts';

const DETAILS: Command['options'] = [
  'at',
  'every',
  'daily',
  'cron',
  'timezone',
  'title',
  'description',
  'catch-up',
  'conversation',
  'timeout',
  'retries',
  'fire-on-reload',
  'task',
  ...TASK_OPTIONS,
  'json',
];

const LIST: Command = {
  usage: 'trigger list',
  describe: 'List all triggers, or those of the workspace named',
  settings: FILTER_SETTINGS,
  options: ['json'],
  onlyFindsWorktree: true,
  run: lazily(() => import('./list.ts'), 'list'),
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    {
      usage: 'trigger add PROMPT',
      describe: 'Schedule a prompt in this workspace; - reads it from stdin',
      settings: [...RUN_SETTINGS, ...POD_SETTINGS],
      options: [...DETAILS, 'disabled'],
      mostOperands: 1,
      run: lazily(() => import('./change.ts'), 'add'),
    },
    LIST,
    {
      usage: 'trigger show NAME',
      describe: 'Show a trigger, by its title or the start of its id',
      mostOperands: 1,
      options: ['json'],
      run: lazily(() => import('./list.ts'), 'show'),
    },
    {
      usage: 'trigger edit NAME [PROMPT]',
      describe: 'Change what is given, and keep the rest',
      settings: [...RUN_SETTINGS, ...POD_SETTINGS],
      options: DETAILS,
      mostOperands: 2,
      run: lazily(() => import('./change.ts'), 'edit'),
    },
    {
      usage: 'trigger enable NAME',
      describe: 'Let it fire from now on',
      settings: ['yes', 'service'],
      mostOperands: 1,
      options: ['json'],
      run: lazily(() => import('./change.ts'), 'enable'),
    },
    {
      usage: 'trigger disable NAME',
      describe: 'Pause it, and cancel its waiting run',
      mostOperands: 1,
      options: ['json'],
      run: lazily(() => import('./change.ts'), 'disable'),
    },
    {
      usage: 'trigger remove NAME',
      describe: 'Remove it, and cancel its waiting run',
      mostOperands: 1,
      run: lazily(() => import('./change.ts'), 'remove'),
    },
    {
      usage: 'trigger run NAME',
      describe: 'Run it now and print the answer',
      settings: ['yes', 'service'],
      mostOperands: 1,
      options: ['json'],
      run: lazily(() => import('./run.ts'), 'run'),
    },
    {
      usage: 'trigger import [FILE]',
      describe: 'Add the triggers of a .codex-monitor-triggers.json to this workspace',
      settings: RUN_SETTINGS,
      options: ['disabled'],
      mostOperands: 1,
      completes: ['files'],
      run: lazily(() => import('./transfer.ts'), 'importFile'),
    },
    {
      usage: 'trigger export [FILE]',
      describe: "Write this workspace's triggers in that format; with no FILE, to stdout",
      settings: FILTER_SETTINGS,
      options: ['overwrite'],
      mostOperands: 1,
      completes: ['files'],
      onlyFindsWorktree: true,
      run: lazily(() => import('./transfer.ts'), 'exportFile'),
    },
  ],
};
