import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { type Definition, lazily } from './command.ts';

export const command: Definition = {
  options: ['json', 'limit', 'before', 'state', 'source'],
  run: lazily(() => import('./runs.ts'), 'list'),
  subcommands: [
    {
      usage: 'runs show ID',
      describe: "Show a run's prompt, outcome and answer",
      options: ['json'],
      mostOperands: 1,
      run: lazily(() => import('./runs.ts'), 'show'),
    },
    {
      usage: 'runs resume ID',
      describe: "Continue a run's conversation in the TUI",
      settings: without(SESSION_SETTINGS, 'worktree'),
      mostOperands: 1,
      run: lazily(() => import('./runs.ts'), 'resume'),
    },
    {
      usage: 'runs retry ID',
      describe: 'Queue a run that did not succeed again, or end the wait of a queued one',
      mostOperands: 1,
      run: lazily(() => import('./runs.ts'), 'retry'),
    },
    {
      usage: 'runs cancel ID',
      describe: 'End a queued or running run, with no retry',
      mostOperands: 1,
      run: lazily(() => import('./runs.ts'), 'cancel'),
    },
  ],
};
