import { Failure } from '../../lib/system/errors.ts';

const REFUSED = 3;
const CHECK = 'Check the path.';

/** For each reason that remote-scripts/confine.sh gives: what is wrong with the path, and what to do. */
const REFUSALS: Record<string, [problem: string, fix: string]> = {
  outside: ['is outside the workspace, or is a link that leads out of it', 'Use a path inside it.'],
  missing: ['does not exist', CHECK],
  exists: ['exists already', 'Choose another name, or ask to overwrite it.'],
  denied: ["is closed to the workspace's user", 'Check its permissions.'],
  loop: ['is a loop of links', CHECK],
  'not-file': ['is not a regular file', CHECK],
  'not-folder': ['is not a folder', CHECK],
  'no-parent': ['is in a folder that does not exist, and was not made', 'Check the folders above it.'],
  'read-only': ['cannot be changed in a read-only session', 'Tell the user if it has to be.'],
  protected: ['is in a folder that the sandbox keeps read-only', 'Tell the user if it has to be changed.'],
  root: ['is the workspace itself', 'Name something inside it.'],
  'cut-short': ['was not written, because its content did not arrive whole', 'Try again.'],
  same: ['is the source itself', 'Choose another name. To change only letter case, move it twice.'],
  'inside-source': ['is inside the source', 'Choose a place outside it.'],
  'holds-source': ['holds the source, which replacing it would delete', 'Choose another name.'],
  'is-folder': ['is a folder', "Give the whole new path, with the file's name."],
  'not-empty': ['is a folder that is not empty', 'Set `recursive` to delete all that is in it.'],
  'holds-protected': ['holds a .git, .codex or .agents, which the sandbox keeps', 'Tell the user if it has to go.'],
  changed: ['was changed by something else meanwhile, and has been left as it is', 'Read it and try again.'],
  'too-large': ['is larger than the 32 MiB that this tool reads', 'Use a shell command.'],
  'grows-too-large': ['would grow past 64 MiB, and has been left as it is', 'Use a shell command.'],
  'name-refused': ['could not be made', 'Check the length of its name, and the free space.'],
};

/** The failure's code is `file-` followed by the reason. */
export function refusal(reason: string, path: string): Failure {
  const [problem, fix] = REFUSALS[reason] ?? [`cannot be used (${reason})`, CHECK];
  return new Failure(`file-${reason}`, `${path} ${problem}.`, { fix });
}

/** Explains the exit of a script that uses confine.sh. */
export function scriptFailure(status: number, stderr: string): Failure {
  const [, reason, path] = (status === REFUSED && /^([a-z-]+) (\/[^]*)$/m.exec(stderr)) || [];
  if (reason && path) return refusal(reason, path);
  const message = `A file operation in the workspace failed: ${stderr.trim() || `status ${status}`}.`;
  return new Failure('file-failed', message, { fix: 'Check the path, its permissions and the free space.' });
}
