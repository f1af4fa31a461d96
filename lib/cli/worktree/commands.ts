import { SESSION_SETTINGS, without } from '../../settings/uses.ts';
import { type Command, type Definition, lazily } from '../command.ts';

const LIST_WORKTREES: Command = {
  usage: 'worktree list',
  describe: "List the repository's worktrees",
  settings: ['workspace', 'config'],
  options: ['json'],
  run: lazily(() => import('./list.ts'), 'run'),
};

export const command: Definition = {
  ...LIST_WORKTREES,
  subcommands: [
    {
      usage: 'worktree open NAME [ID]',
      describe: 'Make or reuse the worktree and open Codex there; with ID, continue that conversation',
      settings: without(SESSION_SETTINGS, 'worktree'),
      mostOperands: 2,
      completes: ['worktrees', 'conversations'],
      run: lazily(() => import('./open.ts'), 'run'),
    },
    LIST_WORKTREES,
    {
      usage: 'worktree close NAME',
      describe: 'Remove the worktree, its container and its branch, unless work would be lost',
      settings: ['workspace', 'config', 'yes'],
      remark: '`worktree restore` brings it back for 14 days.',
      options: ['keep-branch', 'force'],
      mostOperands: 1,
      completes: ['worktrees'],
      run: lazily(() => import('./close.ts'), 'close'),
    },
    {
      usage: 'worktree restore [NAME]',
      describe: 'Bring back a worktree that was closed in the last 14 days; with no NAME, list them',
      settings: ['workspace', 'config'],
      options: ['json'],
      mostOperands: 1,
      completes: ['closed-worktrees'],
      run: lazily(() => import('./restore.ts'), 'run'),
    },
    {
      usage: 'worktree kill NAME',
      describe: "Stop the worktree's container and keep its files",
      settings: ['workspace', 'config', 'yes'],
      mostOperands: 1,
      completes: ['worktrees'],
      run: lazily(() => import('./close.ts'), 'kill'),
    },
  ],
};
