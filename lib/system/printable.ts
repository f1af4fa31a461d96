import { stripVTControlCharacters } from 'node:util';

// eslint-disable-next-line no-control-regex
const COLOR_SEQUENCE = /(\x1b\[[\d;:]*m)/;

/** Removes control sequences, since text from a project or workspace must not be able to drive the terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** As `printable`, but colour passes too. */
export function printableInColor(text: string): string {
  return text
    .split(COLOR_SEQUENCE)
    .map((part, index) => (index % 2 === 1 ? part : printable(part)))
    .join('');
}

export function oneLine(text: string): string {
  return printable(text).replaceAll(/\s+/g, ' ');
}

/** One line, with nothing hidden: the project wrote this text, and the user decides by it. */
export function shown(value: unknown): string {
  const escape = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return (typeof value === 'string' ? value : JSON.stringify(value)).replaceAll(/[\p{C}\p{Zl}\p{Zp}]/gu, escape);
}

/** One UTF-16 code unit as JSON escapes it, such as `\u2028`. */
export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
