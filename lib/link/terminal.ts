import type { Readable, Writable } from 'node:stream';
import { caller } from '../system/caller.ts';
import { startInForeground } from '../system/tether.ts';

export interface TerminalSize {
  rows: number;
  columns: number;
}

export function terminalSize(): TerminalSize {
  const { stdout } = caller().stdio;
  return { rows: stdout.rows || 24, columns: stdout.columns || 80 };
}

/** Joins the caller's terminal, raw, to a terminal in the workspace, until the workspace's output ends. */
export async function joinTerminal(
  { input, output }: { input: Writable; output: Readable },
  resize: (size: TerminalSize) => void,
): Promise<void> {
  const { stdin, stdout } = caller().stdio;
  const onResize = (): void => resize(terminalSize());
  const ended = new Promise((resolve) => output.once('end', resolve).once('close', resolve));
  stdin.on('error', () => undefined).setRawMode(true);
  // Node's raw mode still turns each line feed into a new line, which misplaces a full-screen program's cursor.
  await startInForeground('stty', ['-opost']).exited;
  stdin.pipe(input, { end: false });
  output.pipe(stdout, { end: false });
  stdout.on('resize', onResize);
  await ended;
  stdout.off('resize', onResize);
  stdin.unpipe(input).setRawMode(false).pause();
}
