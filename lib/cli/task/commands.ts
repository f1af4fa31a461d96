import { RUN_SETTINGS, without } from '../../settings/uses.ts';
import { type Command, type Definition, lazily } from '../command.ts';
import { POD_SETTINGS, TASK_OPTIONS } from './wishes.ts';

const NAMED = { mostOperands: 1, completes: ['tasks'] } satisfies Partial<Command>;
const SEVERAL = { mostOperands: Infinity, completes: Array<'tasks'>(20).fill('tasks') };

const LIST: Command = {
  usage: 'task list',
  describe: 'List the open tasks, by what they need',
  options: ['all', 'watch', 'json'],
  run: lazily(() => import('./list.ts'), 'list'),
};

export const command: Definition = {
  ...LIST,
  remark: "`codex-devpod resume NAME` opens a task's conversation in the TUI.",
  subcommands: [
    {
      usage: 'task new PROMPT',
      describe: 'Start a task and print its name; - reads the prompt from stdin',
      settings: [...without(RUN_SETTINGS, 'git', 'remember'), 'parallel', ...POD_SETTINGS],
      options: ['name', 'each', ...TASK_OPTIONS, 'timeout', 'json'],
      mostOperands: 1,
      onlyFindsWorktree: true,
      run: lazily(() => import('./new.ts'), 'run'),
    },
    LIST,
    {
      ...NAMED,
      usage: 'task show NAME',
      describe: "Show its question or answer, its commands and its check; or compare a batch's attempts",
      options: ['json'],
      run: lazily(() => import('./show.ts'), 'show'),
    },
    {
      ...NAMED,
      usage: 'task log NAME',
      describe: 'Show all that it has said and done',
      options: ['watch', 'json'],
      run: lazily(() => import('./log.ts'), 'log'),
    },
    {
      ...NAMED,
      usage: 'task diff NAME',
      describe: 'Show all of its work, committed or not',
      options: ['stat'],
      run: lazily(() => import('./diff.ts'), 'diff'),
    },
    {
      ...SEVERAL,
      usage: 'task wait [NAME...]',
      describe: 'Wait for these tasks, or for all at work; exits 0 if they succeeded',
      options: ['timeout', 'json'],
      run: lazily(() => import('./wait.ts'), 'wait'),
    },
    {
      ...NAMED,
      usage: 'task reply NAME [TEXT]',
      describe: 'Answer it, or ask for more; with no TEXT, have it go on',
      mostOperands: 2,
      run: lazily(() => import('./steer.ts'), 'reply'),
    },
    {
      ...NAMED,
      usage: 'task approve NAME',
      describe: 'Allow what it asks for',
      run: lazily(() => import('./steer.ts'), 'approve'),
    },
    {
      ...NAMED,
      usage: 'task deny NAME',
      describe: 'Refuse what it asks for',
      run: lazily(() => import('./steer.ts'), 'deny'),
    },
    {
      ...SEVERAL,
      usage: 'task stop NAME...',
      describe: 'End its turn, and keep its work',
      run: lazily(() => import('./steer.ts'), 'stop'),
    },
    {
      ...NAMED,
      usage: 'task update NAME',
      describe: 'Have the agent merge your newer commits into its work',
      options: ['from'],
      run: lazily(() => import('./steer.ts'), 'update'),
    },
    {
      ...NAMED,
      usage: 'task merge NAME',
      describe: 'Merge its commits into your branch',
      options: ['in-worktree', 'saved-only'],
      run: lazily(() => import('./finish.ts'), 'merge'),
    },
    {
      ...NAMED,
      usage: 'task apply NAME',
      describe: 'Stage its changes in your checkout, with no commit',
      options: ['in-worktree', 'saved-only'],
      run: lazily(() => import('./finish.ts'), 'apply'),
    },
    {
      ...NAMED,
      usage: 'task push NAME',
      describe: 'Push its work from this machine',
      options: ['remote', 'branch', 'pr', 'saved-only'],
      run: lazily(() => import('./finish.ts'), 'push'),
    },
    {
      ...SEVERAL,
      usage: 'task discard NAME...',
      describe: 'Stop it and put it away',
      run: lazily(() => import('./discard.ts'), 'discard'),
    },
    {
      usage: 'task restore NAME',
      describe: 'Open a task again, within 14 days of its merge or discard',
      mostOperands: 1,
      run: lazily(() => import('./discard.ts'), 'restore'),
    },
  ],
};
