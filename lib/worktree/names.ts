import { usageFailure } from '../system/errors.ts';

const LONGEST_NAME_BYTES = 200;
/** Matches what git refuses in a branch's name, or would take for an option or for another revision. */
const UNFIT = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|^[-/]|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$|^(@|HEAD|refs\/.*)?$/u;

/** Validates a typed name, and gives the Unicode form that is used for its branch and folder. */
export function checkedName(typed: string): string {
  const name = typed.normalize();
  if (UNFIT.test(name)) {
    throw usageFailure(
      `${JSON.stringify(typed)} cannot name a worktree, because it cannot name a branch.`,
      'Use a name such as fix/login-form: no spaces or ~^:?*[\\, and no dash or dot at the start.',
    );
  }
  if (Buffer.byteLength(folderName(name)) > LONGEST_NAME_BYTES) {
    throw usageFailure(`A worktree's name can have at most ${LONGEST_NAME_BYTES} bytes.`, 'Choose a shorter one.');
  }
  return name;
}

export function folderName(name: string): string {
  return name.replaceAll('/', '__');
}

/** Whether a disk that ignores case or Unicode form would take the two for one file name. */
export function areAlike(first: string, second: string): boolean {
  const fold = (text: string): string => text.toUpperCase().toLowerCase().normalize();
  return fold(first) === fold(second);
}
