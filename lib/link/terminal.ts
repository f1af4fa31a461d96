import { spawnSync } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { caller } from '../system/caller.ts';

export interface TerminalSize {
  rows: number;
  columns: number;
}

export function terminalSize(): TerminalSize {
  const { stdout } = caller().stdio;
  return { rows: stdout.rows || 24, columns: stdout.columns || 80 };
}

/** Hands our terminal, raw, to one in the workspace, until that one's output ends. */
export async function joinTerminal(
  { input, output }: { input: Writable; output: Readable },
  resize: (size: TerminalSize) => void,
): Promise<void> {
  const { stdin, stdout } = caller().stdio;
  const onResize = (): void => resize(terminalSize());
  stdin.on('error', () => undefined).setRawMode(true);
  // Node's raw mode still turns each line feed into a new line, which misplaces a full-screen program's cursor.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  stdin.pipe(input, { end: false });
  output.pipe(stdout, { end: false });
  stdout.on('resize', onResize);
  await new Promise((ended) => output.once('end', ended).once('close', ended));
  stdout.off('resize', onResize);
  stdin.unpipe(input).setRawMode(false).pause();
}
