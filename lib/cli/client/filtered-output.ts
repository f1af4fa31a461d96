import type { Readable } from 'node:stream';
import { printableInColor } from '../../system/printable.ts';

/** A longer line is passed on in parts. A sequence that is cut in two then loses its ESC, and shows as text. */
const LONGEST_LINE = 2 ** 16;
const RESET = '\x1b[0m';

/** Passes on the text and colour of a stream, by whole lines, and leaves no colour set. Resolves at the stream's end. */
export function passTextAndColor(source: Readable, write: (text: string) => void): Promise<void> {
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
