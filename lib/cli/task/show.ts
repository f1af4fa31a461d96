import { note } from '../../system/dialog.ts';
import { oneLine, shown } from '../../system/printable.ts';
import { ageText } from '../../system/wording.ts';
import { answerIn, type LogEntry, readLog } from '../../tasks/log.ts';
import { isAtWork, lastLineOf, taskRecordOf, type TaskState, type TaskStatus } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { factLines, print, printJson } from '../output.ts';
import { printTable } from '../table.ts';
import { changedLines } from './list.ts';
import { nameIn, openTasks, reviveTasks } from './lookup.ts';

const MOST_COMMANDS = 20;
const LONGEST_COMMAND = 200;

const NEXT_STEPS: Partial<Record<TaskState, string>> = {
  ready: 'diff, merge, apply, push, reply or discard',
  failed: 'log, reply or discard',
  stopped: 'reply, diff or discard',
  working: 'wait, log --watch or stop',
  discarded: 'restore',
};

export async function show(invocation: Invocation): Promise<void> {
  const tasks = openTasks(invocation.cleanup);
  await reviveTasks(tasks);
  const found = tasks.requireNamed(nameIn(invocation));
  const logged = await Promise.all(found.map(async (task) => ({ task, log: (await readLog(task.id)).entries })));
  const [{ task, log }] = logged as [(typeof logged)[number]];
  if (invocation.options.json) {
    const records = logged.map((one) => recordOf(one.task, one.log));
    return printJson(found.length > 1 ? records : records[0]);
  }
  if (found.length > 1) return compare(found);
  print(details(task, log));
  const steps = task.question ? (task.question.kind === 'input' ? 'reply' : 'approve or deny') : NEXT_STEPS[task.state];
  if (steps) note(`Next, with \`codex-devpod task COMMAND ${task.name}\`: ${steps}.`);
}

/** Text that the user decides by, with nothing hidden. */
export function questionText(text: string): string {
  return text.split('\n').map(shown).join('\n');
}

function recordOf(task: TaskStatus, log: LogEntry[]): object {
  const commands = log.flatMap(({ type, text, status }) =>
    type === 'command' ? { command: text, status: status ?? null } : [],
  );
  const answer = isAtWork(task) ? undefined : answerIn(log);
  return {
    ...taskRecordOf(task),
    answer: answer ?? null,
    commands,
    checkOutput: task.progress.checked?.output ?? null,
  };
}

function details(task: TaskStatus, log: LogEntry[]): string {
  const { source, place, isGated } = task.launch.request.copy;
  const { saved, checked, pushed, isUnsaved } = task.progress;
  const files = `${saved?.files} ${saved?.files === 1 ? 'file' : 'files'}, ${changedLines(task)}`;
  const facts = {
    Task: task.name,
    State: task.state.replace('-', ' '),
    Project: task.launch.request.workspace,
    Started: `${ageText(task.createdAt)}, from ${source.baseBranch ?? 'the commit'} ${source.start.head.slice(0, 7)}`,
    Place: `${place.name}, ${isGated ? 'behind' : 'without'} the network gate`,
    Changes: `${saved?.files ? files : 'none'}${isUnsaved ? ' saved so far' : ''}`,
    Check: task.check && `${checkResult(task)}: ${task.check.command}`,
    Pushed: pushed && (pushed.pullRequest ?? `${pushed.remote}/${pushed.branch}`),
  };
  const commands = log.filter(({ type }) => type === 'command');
  const lines = commands
    .slice(-MOST_COMMANDS)
    .map(({ text, status }) => `$ ${oneLine(text).slice(0, LONGEST_COMMAND)}${status ? `  (status ${status})` : ''}`);
  const texts = {
    Prompt: log.find(({ type }) => type === 'prompt')?.text ?? source.title,
    Notes: [...new Set(log.flatMap(({ type, text }) => (type === 'note' && text !== task.run.error ? text : [])))].join(
      '\n',
    ),
    [commands.length > MOST_COMMANDS ? `The last ${MOST_COMMANDS} of ${commands.length} commands` : 'Commands']:
      lines.join('\n'),
    [isAtWork(task) ? 'Latest' : 'Answer']: isAtWork(task) ? task.progress.lastLine : answerIn(log),
    'Output of the check': checked?.status !== 0 && checked?.output,
    [task.state === 'waiting' ? 'Waits for' : 'Problem']: task.state !== 'ready' && task.run.error,
    'It asks': task.question && questionText(task.question.text),
  };
  const sections = Object.entries(texts).flatMap(([name, text]) =>
    text ? `\n${name}:\n${text.trimEnd().replaceAll(/^/gm, '  ')}` : [],
  );
  return [...factLines(facts, 8), ...sections].join('\n');
}

function compare(attempts: TaskStatus[]): void {
  const rows = attempts.map((task) => [
    ...[task.name, task.state, task.check ? checkResult(task) : '-'],
    ...[String(task.progress.saved?.files ?? 0), changedLines(task), lastLineOf(task)],
  ]);
  printTable(
    [['ATTEMPT', 'STATE', 'CHECK', 'FILES', 'LINES', 'LAST LINE'], ...rows],
    [{}, {}, {}, {}, {}, { most: 160, shrinksTo: 10 }],
  );
}

function checkResult({ progress: { checked, saved } }: TaskStatus): string {
  if (!checked || checked.work !== saved?.work) return 'not run';
  return checked.status === 0 ? 'passed' : `failed (${checked.status})`;
}
