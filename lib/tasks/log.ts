import { appendFileSync, createReadStream } from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parseObject } from '../system/fields.ts';
import { saving, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { taskKey } from '../workspace/keys.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';

const LIMIT_BYTES = 64 * 2 ** 20;
/** A full log still takes these, because a task's answer is read from it. */
const CONVERSATION = new Set<LogEntry['type']>(['prompt', 'message', 'question', 'answer']);
const FULL = `The log has reached ${LIMIT_BYTES / 2 ** 20} MiB. From here on, it has only prompts, questions and answers.`;
const LONGEST_TEXT = 100_000;
/** How much of a command's output is kept, from its end. */
export const OUTPUT_CHARACTERS = 4000;

export interface LogEntry {
  /** In milliseconds since 1970. */
  at: number;
  type: 'prompt' | 'message' | 'command' | 'edit' | 'tool' | 'question' | 'answer' | 'check' | 'note';
  text: string;
  /** For a command or a check. */
  status?: number | null;
  output?: string;
}

/** The log is only for reading, so a full disk or a log at its limit does not stop the task. */
export function appendLog(id: string, { text, output, ...entry }: Omit<LogEntry, 'at'>): void {
  const file = logFile(id);
  const room = LIMIT_BYTES - (statsOf(file)?.size ?? 0);
  if (room <= 0 && !CONVERSATION.has(entry.type)) return;
  let lines = lineOf({ ...entry, text: text.slice(0, LONGEST_TEXT), output: output?.slice(-OUTPUT_CHARACTERS) });
  if (room > 0 && Buffer.byteLength(lines) >= room) lines += lineOf({ type: 'note', text: FULL });
  ifPossible(() => saving(file, () => appendFileSync(file, lines, { mode: 0o600 })));
}

/** The whole entries after the byte `from`, and the byte at which they end. */
export async function readLog(id: string, from = 0): Promise<{ entries: LogEntry[]; end: number }> {
  const file = logFile(id);
  if ((statsOf(file)?.size ?? 0) <= from) return { entries: [], end: from };
  const bytes = await buffer(createReadStream(file, { start: from }));
  const length = bytes.lastIndexOf('\n') + 1;
  const lines = bytes.toString('utf8', 0, length).split('\n');
  return { entries: lines.flatMap((line) => parseObject<LogEntry>(line) ?? []), end: from + length };
}

/** What the agent said last in the latest turn that it has finished. */
export function answerIn(log: LogEntry[]): string | undefined {
  const last = log.findLast(({ type }) => type === 'message' || type === 'prompt');
  return last?.type === 'message' ? last.text : undefined;
}

function lineOf(entry: Omit<LogEntry, 'at'>): string {
  return `${JSON.stringify({ at: Date.now(), ...entry })}\n`;
}

function logFile(id: string): string {
  return path.join(workspaceStateFolder(taskKey(id)), 'task-log-v1.jsonl');
}
