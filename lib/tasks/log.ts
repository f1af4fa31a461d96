import { appendFileSync, createReadStream } from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parseObject } from '../system/fields.ts';
import { saving, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { taskKey } from '../workspace/keys.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';

const LIMIT_BYTES = 64 * 2 ** 20;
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
  if ((statsOf(file)?.size ?? 0) > LIMIT_BYTES) return;
  const line = {
    at: Date.now(),
    ...entry,
    text: text.slice(0, LONGEST_TEXT),
    output: output?.slice(-OUTPUT_CHARACTERS),
  };
  ifPossible(() => saving(file, () => appendFileSync(file, `${JSON.stringify(line)}\n`, { mode: 0o600 })));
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

function logFile(id: string): string {
  return path.join(workspaceStateFolder(taskKey(id)), 'task-log-v1.jsonl');
}
