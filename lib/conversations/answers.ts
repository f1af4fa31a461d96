import { rmSync } from 'node:fs';
import { readText, writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';

/** How a conversation's last turn ended: the model's answer, or else the error. */
export function lastAnswerOf(id: string): string | undefined {
  return readText(answerFile(id));
}

/** With no answer, an earlier turn's is removed, so that nobody takes it for the latest. */
export function storeAnswer(id: string, answer: string | undefined): void {
  if (answer === undefined) rmSync(answerFile(id), { force: true });
  else writeAtomically(answerFile(id), answer);
}

/** The folder's name carries the version of its format. */
function answerFile(id: string): string {
  return statePath('answers-v1', `${encodeURIComponent(id)}.txt`);
}
