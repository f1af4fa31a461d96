import { detailsOf, type InboxItem, isAwaited } from '../../../mcp/packs/people/inbox.ts';
import { oneLine, printable, unicodeEscape } from '../../system/printable.ts';
import { quote } from '../../system/quote.ts';
import { localTime } from '../../system/wording.ts';
import { factLines, jsonText } from '../output.ts';
import { printTable } from '../table.ts';

export function printItems(items: InboxItem[]): void {
  const rows = items.map((item) => {
    const { status } = detailsOf(item);
    const text = status ? `${status}: ${item.text}` : item.text;
    return [String(item.id), item.kind, stateOf(item), localTime(item.createdAt), item.workspace, text].map(tidy);
  });
  const columns = [{}, {}, {}, {}, { most: 24, shrinksTo: 8 }, { most: 100, shrinksTo: 16 }];
  const headings = ['ID', 'KIND', 'STATE', 'SENT', 'WORKSPACE', 'TEXT'];
  printTable([headings, ...rows], columns);
}

/** Each line that an agent wrote has a bar before it, so that none can pass for ours. */
export function details(item: InboxItem): string {
  const { task_type: task, status, agent_name: agent, notes, files_processed: files } = detailsOf(item);
  const resume = item.conversationId && `codex-devpod resume ${quote(item.conversationId)}`;
  const facts = { Agent: tidy(agent), Task: tidy(task), Status: tidy(status), Resume: resume && tidy(resume) };
  const texts = Object.entries({
    '': item.text,
    'Notes:\n': notes,
    'Files:\n': files?.join('\n'),
    'Reply:\n': item.reply,
  });
  const kind = item.kind === 'report' ? 'Report' : 'Message';
  return [
    `${kind} ${item.id} from ${tidy(item.workspace)}, ${localTime(item.createdAt)} (${stateOf(item)})`,
    ...factLines(facts, 7),
    ...texts.flatMap(([heading, text]) =>
      text ? `\n${heading}${printable(text).trimEnd().replaceAll(/^/gm, '│ ')}` : [],
    ),
  ].join('\n');
}

export function json(items: InboxItem | InboxItem[]): string {
  const text = jsonText(Array.isArray(items) ? items.map(recordOf) : recordOf(items));
  // JSON.stringify does not escape these control characters, and a terminal acts on them.
  return text.replaceAll(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, unicodeEscape);
}

function recordOf(item: InboxItem): object {
  const { id, kind, workspace, conversationId, text, reply, createdAt, closedAt } = item;
  const { task_type: taskType, status, agent_name: agentName, notes, files_processed: files } = detailsOf(item);
  return {
    id,
    kind,
    state: stateOf(item),
    workspace,
    conversationId,
    text,
    taskType,
    status,
    agentName,
    notes,
    files,
    reply,
    sentAt: new Date(createdAt),
    closedAt: closedAt && new Date(closedAt),
  };
}

function stateOf(item: InboxItem): string {
  return isAwaited(item) ? 'waiting' : item.state;
}

function tidy(text = ''): string {
  return oneLine(text).trim();
}
