import type { Readable } from 'node:stream';
import type { ClientLaunch, CodexClientSpec } from '../../session/client-launch.ts';
import { printable, printableInColor } from '../../system/printable.ts';
import type { StartOptions } from '../../system/processes.ts';
import { type ForegroundProcess, startInForeground } from '../../system/tether.ts';

/** A longer line is passed on in parts. A sequence that is cut in two then loses its ESC, and shows as text. */
const LONGEST_LINE = 2 ** 16;
const RESET = '\x1b[0m';
const COMPARED_CHARACTERS = 1000;

export function startClient({ executable, args, cwd, env }: ClientLaunch, spec: CodexClientSpec): ForegroundProcess {
  if (spec.kind === 'tui') return startInForeground(executable, args, { cwd, env });
  if (!spec.review || process.stdin.isTTY) return startExecClient(executable, args, { cwd, env });
  // `codex exec` would wait for the end of a piped stdin, which a review does not use.
  return startExecClient('/bin/sh', ['-c', 'exec "$@" </dev/null', 'sh', executable, ...args], { cwd, env });
}

/** Starts `codex exec` with filtered output, since Codex prints the workspace's and the model's text unchanged. */
function startExecClient(executable: string, args: string[], { cwd, env }: StartOptions): ForegroundProcess {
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

/** Passes on the text and colour of a stream, by whole lines, and leaves no colour set. Resolves at the stream's end. */
function passTextAndColor(source: Readable, write: (text: string) => void): Promise<void> {
  let unfinished = '';
  let hasColor = false;
  const pass = (raw: string): void => {
    const text = printableInColor(raw);
    hasColor ||= text.includes('\x1b');
    if (text) write(text);
  };
  source.setEncoding('utf8').on('data', (chunk: string) => {
    const text = unfinished + chunk;
    const end = text.lastIndexOf('\n') + 1 || (text.length > LONGEST_LINE ? text.length : 0);
    pass(text.slice(0, end));
    unfinished = text.slice(end);
  });
  return new Promise((resolve) => {
    source.once('close', () => {
      pass(unfinished);
      if (hasColor) write(RESET);
      resolve();
    });
  });
}
