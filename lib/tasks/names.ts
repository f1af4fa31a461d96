import { usageFailure } from '../system/errors.ts';
import { oneLine, shown } from '../system/printable.ts';
import { foldedName } from './tasks.ts';

const LONGEST_NAME = 50;
const LONGEST_MADE_NAME = 24;
const LONGEST_TITLE = 72;
/** Such a name is safe in a branch's name, a path and a shell, and cannot be taken for an option. */
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*$/u;
const FILLERS = new Set('a an and for in of on please the to with'.split(' '));

export function checkedName(typed: string): string {
  const name = foldedName(typed);
  if (NAME.test(name) && [...name].length <= LONGEST_NAME) return name;
  throw usageFailure(
    `"${shown(typed)}" cannot name a task.`,
    `Use at most ${LONGEST_NAME} letters, digits, - and _, such as fix-login.`,
  );
}

/** A name from the prompt's first words, such as `fix-login-form`. */
export function nameFor(prompt: string): string {
  const words =
    foldedName(titleOf(prompt))
      .replaceAll(/['\u2019]/g, '')
      .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [];
  const [first = 'task', ...others] = words.filter((word) => !FILLERS.has(word));
  let name = [...first].slice(0, LONGEST_MADE_NAME).join('');
  for (const word of others.slice(0, 2)) {
    if (name.length + word.length >= LONGEST_MADE_NAME) break;
    name += `-${word}`;
  }
  return name;
}

/** The prompt's first line, short enough for the subject of a commit. */
export function titleOf(prompt: string): string {
  const letters = [
    ...oneLine(
      prompt
        .trim()
        .slice(0, 1000)
        .toWellFormed()
        .split(/[\r\n]/, 1)[0] ?? '',
    ).trim(),
  ];
  return (
    (letters.length > LONGEST_TITLE ? `${letters.slice(0, LONGEST_TITLE - 1).join('')}…` : letters.join('')) || 'Task'
  );
}
