import type { Queue } from '../runs/queue.ts';
import { Failure } from '../system/errors.ts';
import { appendLog } from './log.ts';
import { Tasks } from './tasks.ts';
import type { Answer, Question, TaskStatus } from './task.ts';
import { queueReply } from './turns.ts';

export function requireQuestion({ name, question, state }: TaskStatus): Question {
  if (question) return question;
  const fix =
    state === 'needs-you' ? `Answer it in the TUI: codex-devpod resume ${name}` : 'See `codex-devpod task list`.';
  throw new Failure('no-message', `The task ${name} has no question for this command.`, { fix });
}

/** Answers the question that the user was shown, and never one that has taken its place. */
export function answerQuestion(queue: Queue, id: string, shown: Question, answer: Answer): void {
  const tasks = new Tasks(queue.store);
  queue.store.transaction(() => {
    const { question, progress, name } = tasks.get(id);
    const { host } = shown;
    const isLive = question?.id === shown.id && progress.question?.id === shown.id;
    if (!isLive && host === undefined) {
      const fix = `See \`codex-devpod task show ${name}\`.`;
      throw new Failure('answered', `The task ${name} no longer asks that.`, { fix });
    }
    const hosts = host === undefined ? progress.hosts : { ...progress.hosts, [host]: answer.isYes };
    tasks.note(id, { hosts, ...(isLive && { question: { ...shown, answer } }) });
    if (!isLive && answer.isYes) queueReply(queue, id, `You may now reach ${host}. Go on with the task.`);
  });
  appendLog(id, { type: 'answer', text: answer.text ?? (answer.isYes ? 'Approved' : 'Denied') });
}
