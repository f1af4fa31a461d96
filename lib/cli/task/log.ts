import { setTimeout as sleep } from 'node:timers/promises';
import { printable } from '../../system/printable.ts';
import { localTime } from '../../system/wording.ts';
import { type LogEntry, readLog } from '../../tasks/log.ts';
import { isAtWork } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { emphasized, printAsIs } from '../output.ts';
import { nameIn, openTasks, reviveTasks } from './lookup.ts';

const LOOK_EVERY_MS = 250;
const LABELS: Record<LogEntry['type'], string> = {
  prompt: 'You',
  message: 'Codex',
  command: 'Ran',
  edit: 'Edited',
  tool: 'Used',
  question: 'Asked',
  answer: 'You',
  check: 'Checked',
  note: 'Note',
};
const INDENT = ' '.repeat(17);

/** With --json, each entry is one line. With --watch, it goes on until the task rests. */
export async function log(invocation: Invocation): Promise<void> {
  const { watch, json } = invocation.options;
  const tasks = openTasks(invocation.cleanup);
  const { id } = tasks.requireOne(nameIn(invocation));
  for (let from = 0; ; await sleep(LOOK_EVERY_MS)) {
    await reviveTasks(tasks);
    const goesOn = watch && isAtWork(tasks.get(id)) && process.stdout.writable;
    const { entries, end } = await readLog(id, from);
    from = end;
    for (const entry of entries) printAsIs(json ? JSON.stringify({ ...entry, at: new Date(entry.at) }) : textOf(entry));
    if (!goesOn) return;
  }
}

function textOf({ at, type, text, status, output = '' }: LogEntry): string {
  const indented = (part: string): string => printable(part).trimEnd().replaceAll('\n', `\n${INDENT}`);
  const head = `${localTime(at).slice(-8)} ${emphasized(LABELS[type].padEnd(7))} ${indented(text)}`;
  const tail = [output.trimEnd(), status ? `(status ${status})` : ''].filter(Boolean).join('\n');
  return tail ? `${head}\n${INDENT}${emphasized(indented(tail), 'dim')}` : head;
}
