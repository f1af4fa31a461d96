import { passTextAndColor } from './filtered-output.ts';
import { printable } from '../../system/printable.ts';
import type { StartOptions } from '../../system/processes.ts';
import { type ForegroundProcess, startInForeground } from '../../system/tether.ts';

const COMPARED_CHARACTERS = 1000;

/** Starts `codex exec` with filtered output, since Codex prints the workspace's and the model's text unchanged. */
export function startExecClient(executable: string, args: string[], { cwd, env }: StartOptions): ForegroundProcess {
  const { stdout, stderr } = process;
  const color = stderr.isTTY && stderr.hasColors() && { FORCE_COLOR: '1' };
  const program = startInForeground(executable, args, { cwd, env: { ...env, ...color }, pipesTerminalOutput: true });
  // Codex prints the answer on both streams, unless it sees that both are a terminal.
  const holdsAnswer = stderr.isTTY && !args.includes('--json');
  let answer = '';
  let logTail = '';
  const onStdout = (text: string): unknown => (holdsAnswer ? (answer += text) : stdout.write(text));
  const onStderr = (text: string): void => {
    stderr.write(text);
    logTail = (logTail + printable(text)).slice(-4 * COMPARED_CHARACTERS);
  };
  const exited = Promise.all([
    program.exited,
    program.stdout && passTextAndColor(program.stdout, onStdout),
    program.stderr && passTextAndColor(program.stderr, onStderr),
  ]).then(([status]) => {
    if (!logTail.includes(printable(answer).slice(-COMPARED_CHARACTERS))) stdout.write(answer);
    return status;
  });
  return { ...program, exited };
}
