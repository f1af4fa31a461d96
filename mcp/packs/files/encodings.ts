import { usageFailure } from '../../../lib/system/errors.ts';

export type Encoding = 'utf8' | 'utf16le' | 'latin1';

const ENCODINGS = new Map<string, Encoding>([
  ['utf8', 'utf8'],
  ['ascii', 'utf8'],
  ['utf16le', 'utf16le'],
  ['latin1', 'latin1'],
  ['iso88591', 'latin1'],
]);

export function encodingOf(name: string): Encoding {
  const encoding = ENCODINGS.get(name.toLowerCase().replaceAll(/[-_ ]/g, ''));
  if (encoding) return encoding;
  throw usageFailure(`The encoding "${name}" is not supported.`, 'Use utf-8, utf-16le or latin-1.');
}

export function encode(text: string, encoding: Encoding): Buffer {
  const bytes = Buffer.from(text, encoding);
  if (bytes.toString(encoding) === text) return bytes;
  throw usageFailure(
    `The text has characters that ${encoding} cannot hold.`,
    'Leave them out, or use another encoding.',
  );
}

export function countLines(text: string): number {
  return text.split('\n').length - (text === '' || text.endsWith('\n') ? 1 : 0);
}
