import { listActions } from '../../runs/agent-log.ts';
import { openQueue } from '../../runs/queue.ts';
import { note } from '../../system/dialog.ts';
import { localTime } from '../../system/wording.ts';
import type { Invocation } from '../command.ts';
import { printJson } from '../output.ts';
import { printTable } from '../table.ts';

export function run({ options, cleanup }: Invocation): void {
  const limit = options.limit ?? 30;
  const actions = listActions(openQueue(cleanup).store, limit);
  const records = actions.map(({ at, workspace, conversationId, tool, subject, input, refusal }) => ({
    at: new Date(at).toISOString(),
    workspace,
    conversationId,
    tool,
    subject,
    input: JSON.parse(input) as unknown,
    refusal,
  }));
  const rows = actions.map(({ at, workspace, tool, subject, refusal }) => [
    localTime(at),
    workspace,
    tool,
    subject,
    refusal === null ? 'done' : `not done: ${refusal}`,
  ]);
  const columns = [{}, { most: 24, shrinksTo: 12 }, {}, { most: 40, shrinksTo: 16 }, { shrinksTo: 20 }];
  const headings = ['WHEN', 'WORKSPACE', 'TOOL', 'SUBJECT', 'OUTCOME'];
  if (options.json) printJson(records);
  else if (rows.length === 0) note('No agent has asked to send, delete or schedule anything.');
  else printTable([headings, ...rows], columns);
}
