import { holderOf } from '../../conversations/claims.ts';
import { Queue } from '../../runs/queue.ts';
import { assumesYes, canAsk, confirm, note } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { answerQuestion, requireQuestion } from '../../tasks/answer.ts';
import { queueUpdate } from '../../tasks/finish/update.ts';
import { refuseClosed } from '../../tasks/tasks.ts';
import { isAtWork, type TaskStatus } from '../../tasks/task.ts';
import { queueReply, stopTurns } from '../../tasks/turns.ts';
import type { Invocation } from '../command.ts';
import { readPipedText } from '../piped-input.ts';
import { startService } from '../service/summon.ts';
import { allNamed, nameIn, openTasks } from './lookup.ts';
import { questionText } from './show.ts';

export async function reply(invocation: Invocation): Promise<void> {
  const { task, queue } = openTask(invocation);
  const { id, name, question, conversationId = '' } = task;
  const text = invocation.operands[1] === '-' ? await readPipedText() : invocation.operands[1];
  if (text?.trim() === '' || (text === undefined && question?.kind === 'input'))
    throw usageFailure('The reply is empty.', 'Give it in quotes, or give - and pipe it in.');
  if (question?.kind === 'input') {
    answerQuestion(queue, id, question, { isYes: true, text });
    return note(`${name} has your answer.`);
  }
  await withService(task, () => queueReply(queue, id, text));
  if (text !== undefined && task.run.state === 'running') note(`${name} gets this after its current turn.`);
  else if (!isAtWork(task) && holderOf(conversationId)) note(`${name} gets this once you have closed its TUI.`);
  else note(`${name} goes on.`);
}

export async function approve(invocation: Invocation): Promise<number> {
  const { task, queue } = openTask(invocation);
  const question = requireQuestion(task);
  if (question.kind === 'input')
    throw usageFailure(
      `${task.name} needs an answer in words.`,
      `Give it with \`codex-devpod task reply ${task.name} TEXT\`.`,
    );
  // The list shows only the start of a question, and another may have taken its place since.
  note(`${task.name} asks: ${questionText(question.text)}`);
  if (canAsk() && !assumesYes() && !(await confirm('Allow it?'))) return 1;
  await withService(task, () => answerQuestion(queue, task.id, question, { isYes: true }));
  note('Approved.');
  return 0;
}

export function deny(invocation: Invocation): void {
  const { task, queue } = openTask(invocation);
  const question = requireQuestion(task);
  answerQuestion(queue, task.id, question, { isYes: false });
  note(`Denied: ${questionText(question.text)}`);
}

export async function stop(invocation: Invocation): Promise<void> {
  const tasks = openTasks(invocation.cleanup);
  const named = allNamed(tasks, invocation);
  await Promise.all(named.map(({ id }) => stopTurns(new Queue(tasks.store), id)));
  for (const { name, run } of named)
    note(
      run.endedAt
        ? `${name} has no turn to stop.`
        : `Stopped ${name}. \`codex-devpod task reply ${name}\` has it go on.`,
    );
}

export async function update(invocation: Invocation): Promise<void> {
  const { task, queue } = openTask(invocation);
  await withService(task, async () => {
    const isBehind = await queueUpdate(queue, task, invocation.options.from);
    note(isBehind ? `${task.name} is merging your newer commits.` : `${task.name} is up to date.`);
  });
}

function openTask(invocation: Invocation): { task: TaskStatus; queue: Queue } {
  const tasks = openTasks(invocation.cleanup);
  const task = tasks.requireOne(nameIn(invocation));
  refuseClosed(task);
  return { task, queue: new Queue(tasks.store) };
}

/** A turn that `queue` adds gets this command's variables, such as a model's key. */
function withService({ launch }: TaskStatus, queue: () => Promise<void> | void): Promise<void> {
  return startService((service) => service.lendVariables([launch.key]).then(queue));
}
