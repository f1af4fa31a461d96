import { note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { poll } from '../../system/poll.ts';
import { oneLine } from '../../system/printable.ts';
import { firstFew } from '../../system/wording.ts';
import { answerIn, readLog } from '../../tasks/log.ts';
import { hasSucceeded, isAtWork, lastLineOf, questionLine, taskRecordOf, type TaskStatus } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../output.ts';
import { durationOf } from '../duration.ts';
import { allNamed, openTasks, reviveTasks } from './lookup.ts';

const LOOK_EVERY_MS = 50;
const MOST_NAMED = 5;

/** Exits 0 if each task has succeeded. Of the attempts at one prompt, one is enough. */
export async function wait(invocation: Invocation): Promise<number> {
  const { options, operands, cleanup } = invocation;
  const limitMs = options.timeout === undefined ? Infinity : durationOf(options.timeout, '--timeout');
  const tasks = openTasks(cleanup);
  const wanted = operands.length > 0 ? allNamed(tasks, invocation) : tasks.where('closedAt IS NULL').filter(isAtWork);
  let waiting = wanted;
  const mentioned = new Set<string>();
  const look = async (): Promise<boolean> => {
    await reviveTasks(tasks);
    const current = tasks.withIds(waiting.map(({ id }) => id));
    waiting = current.filter(isAtWork);
    for (const task of current) {
      const news = newsOf(task);
      if (news && !mentioned.has(news)) (task.state === 'ready' ? note : warn)(news);
      if (news) mentioned.add(news);
    }
    return waiting.length === 0;
  };
  if (!(await poll(look, { limitMs, everyMs: LOOK_EVERY_MS + 2 * wanted.length }))) {
    const names = firstFew(
      waiting.map(({ name }) => name),
      MOST_NAMED,
    ).join(', ');
    throw new Failure('timeout', `Still at work after ${options.timeout}: ${names}.`, {
      fix: 'Wait again, or use `codex-devpod task stop`.',
    });
  }

  const ended = tasks.withIds(wanted.map(({ id }) => id));
  const answer = ended.length === 1 && ended[0] && answerIn((await readLog(ended[0].id)).entries);
  if (options.json) printJson(ended.map(taskRecordOf));
  else if (answer) print(answer);
  if (ended.length === 0) note('No task is at work.');
  const succeeded = new Set(ended.filter(hasSucceeded).map(({ batch, name }) => batch ?? name));
  return ended.every(({ batch, name }) => succeeded.has(batch ?? name)) ? 0 : 1;
}

function newsOf(task: TaskStatus): string | undefined {
  const { name, state, question, run } = task;
  if (question) return `${name} needs you: ${oneLine(questionLine(question))}\nSee \`codex-devpod task show ${name}\`.`;
  if (state === 'failed') return `${name} has failed. ${lastLineOf(task)}`;
  if (run.state === 'queued' && run.error) return `${name} waits: ${run.error}`;
  return isAtWork(task) ? undefined : `${name} is ${state}.`;
}
