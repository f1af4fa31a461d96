import { note } from '../../system/dialog.ts';
import { settleUnfinished } from '../../worktree/closed/settle.ts';
import { type WorktreeStatus, worktreeStatuses } from '../../worktree/status.ts';
import type { Invocation } from '../command.ts';
import { printJson } from '../output.ts';
import { printTable } from '../table.ts';
import { repositoryOf } from './select.ts';

const HEADINGS = ['NAME', 'BRANCH', 'CONTAINER', 'AHEAD', 'STATE', 'LAST CONVERSATION'];
const COLUMNS = [{}, { shrinksTo: 12 }, {}, {}, {}, { shrinksTo: 17 }];

export async function run({ options }: Invocation): Promise<void> {
  const repository = repositoryOf(options);
  await settleUnfinished(repository);
  const rows = await worktreeStatuses(repository);
  if (options.json) printJson(rows);
  else if (rows.length === 0) note('There are no worktrees yet. Run `codex-devpod worktree open NAME`.');
  else printTable([HEADINGS, ...rows.map(cells)], COLUMNS);
}

function cells(status: WorktreeStatus): string[] {
  const { name, branch, container, dirty, ahead, locked, prunable, lastConversation: last } = status;
  const files = prunable ? 'prunable' : dirty === null ? 'unreadable' : dirty ? 'dirty' : 'clean';
  const state = locked ? `${files}, locked` : files;
  const conversation = last ? `${last.shortId} ${last.title}` : '-';
  return [name, branch ?? '(detached)', container?.state ?? '-', String(ahead ?? '?'), state, conversation];
}
