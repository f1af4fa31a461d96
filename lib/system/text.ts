import { isUtf8 } from 'node:buffer';
import { Failure } from './errors.ts';
import type { FailureCode } from './failure-codes.ts';
import { readBytes } from './files.ts';

/** The text of a file that people write, or undefined if there is no such file. */
export function readUserText(file: string): string | undefined {
  const bytes = readBytes(file);
  return bytes && decodeText(bytes, file);
}

/** What a person wrote, without its byte order mark. Another encoding is refused, since it would be misread. */
export function decodeText(bytes: Uint8Array, source: string, failureCode: FailureCode = 'not-utf-8'): string {
  const text = new TextDecoder().decode(bytes);
  // UTF-16 can pass for UTF-8, but for its zero bytes.
  if (isUtf8(bytes) && !text.includes('\0')) return text;
  const line = text.slice(0, text.search(/[\0\ufffd]/)).split('\n').length;
  throw new Failure(failureCode, `${source} is not UTF-8 text, on line ${line}.`, {
    fix: 'Save it as UTF-8. In PowerShell, write it with `Set-Content -Encoding utf8`.',
  });
}

/** The next step after a syntax error. Text from a web page or a word processor looks right, and is not. */
export function syntaxFix(text: string, line: number): string {
  return /[\u00a0\u200b\u2018\u2019\u201c\u201d]/.test(text.split(/\r\n?|\n/, line)[line - 1] ?? '')
    ? 'That line has curly quotes or an unusual space. Type plain ones, then try again.'
    : 'Correct the file, then try again.';
}
