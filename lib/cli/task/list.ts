import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { note } from '../../system/dialog.ts';
import { oneLine } from '../../system/printable.ts';
import { ageText } from '../../system/wording.ts';
import { lastLineOf, taskRecordOf, type TaskState, type TaskStatus } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { emphasized, printAsIs, printJson } from '../output.ts';
import { type Column, tabulate } from '../table.ts';
import { openTasks, reviveTasks } from './lookup.ts';

const GROUPS: Record<string, TaskState[]> = {
  'Needs you': ['needs-you'],
  Ready: ['ready'],
  Working: ['working', 'waiting'],
  Failed: ['failed', 'stopped'],
  Merged: ['merged'],
  Applied: ['applied'],
  Discarded: ['discarded'],
};
const NO_TASKS = 'There are no tasks. Start one with `codex-devpod task new PROMPT`.';
const LOOK_EVERY_MS = 500;
const LONGEST_LINE = 160;
const [TO_TOP, ERASE_LINE, ERASE_BELOW] = ['\x1b[H', '\x1b[K', '\x1b[J'];
const [OWN_SCREEN, USUAL_SCREEN] = ['\x1b[?1049h\x1b[?25l', '\x1b[?25h\x1b[?1049l'];

export async function list({ options, cleanup }: Invocation): Promise<void> {
  const tasks = openTasks(cleanup);
  const look = async (): Promise<TaskStatus[]> => {
    await reviveTasks(tasks);
    return tasks.where(options.all ? 'TRUE' : 'closedAt IS NULL');
  };
  if (!options.watch) {
    const found = await look();
    if (options.json) return printJson(found.map(taskRecordOf));
    return found.length > 0 ? printAsIs(linesOf(found).join('\n')) : note(NO_TASKS);
  }

  const { stdout } = process;
  const isLive = stdout.isTTY && !options.json;
  if (isLive) stdout.write(OWN_SCREEN);
  if (isLive) cleanup.add(() => stdout.write(USUAL_SCREEN));
  for (let shown: string | undefined; stdout.writable; await sleep(LOOK_EVERY_MS)) {
    const found = await look();
    const lines = options.json ? [JSON.stringify(found.map(taskRecordOf))] : linesOf(found);
    const text = isLive
      ? screenOf(found.length > 0 ? lines : [NO_TASKS])
      : `${lines.join('\n')}\n${options.json ? '' : '\n'}`;
    if (text !== shown) stdout.write((shown = text));
  }
}

/** Lines added and removed, such as `+12 -3`. */
export function changedLines({ progress: { saved } }: TaskStatus): string {
  return saved?.files ? `+${saved.added} -${saved.removed}` : '';
}

function linesOf(tasks: TaskStatus[]): string[] {
  const projectOf = ({ launch }: TaskStatus): string => path.basename(launch.request.copy.source.checkout.top);
  const hasProjects = new Set(tasks.map(projectOf)).size > 1;
  const rows = tasks.map((task) => [
    task.name,
    ...(hasProjects ? [oneLine(projectOf(task))] : []),
    ageText(task.createdAt),
    oneLine(task.launch.request.copy.place.name),
    changedLines(task),
    oneLine(lastLineOf(task).slice(0, 2 * LONGEST_LINE)),
  ]);
  const narrow: Column = { most: 30, shrinksTo: 30 };
  const columns = [{}, ...(hasProjects ? [narrow] : []), {}, narrow, {}, { most: LONGEST_LINE, shrinksTo: 10 }];
  const lines = tabulate(rows, columns, (process.stdout.columns || Infinity) - 2);
  return Object.entries(GROUPS).flatMap(([title, states]) => {
    const own = tasks.flatMap(({ state }, index) => (states.includes(state) ? `  ${lines[index]}` : []));
    return own.length > 0 ? [emphasized(title), ...own] : [];
  });
}

function screenOf(lines: string[]): string {
  const room = (process.stdout.rows || Infinity) - 1;
  const footer = `${lines.length > room ? `${lines.length - room} more lines. ` : ''}Ctrl-C leaves the tasks running.`;
  return `${TO_TOP}${[...lines.slice(0, room), footer].join(`${ERASE_LINE}\n`)}${ERASE_BELOW}`;
}
