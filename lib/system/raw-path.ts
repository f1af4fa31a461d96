import { isUtf8 } from 'node:buffer';
import { shown } from './printable.ts';

/** A path or a ref's name with one character for each byte, since a workspace can make names that are not UTF-8. */
export type RawPath = string;

const NOT_ASCII = /[\x80-\uffff]/;

export function toRaw(text: string): RawPath {
  return Buffer.from(text).toString('latin1');
}

export function fromRaw(raw: RawPath): string {
  return Buffer.from(raw, 'latin1').toString();
}

/** The path in the form that `node:fs` takes. */
export function onDisk(raw: RawPath): string | Buffer {
  return NOT_ASCII.test(raw) ? Buffer.from(raw, 'latin1') : raw;
}

/** A name as a file system that ignores case compares it. */
export function folded(name: RawPath): string {
  return (NOT_ASCII.test(name) ? fromRaw(name).normalize('NFKC') : name).toLowerCase();
}

export function shownRaw(raw: RawPath): string {
  if (isUtf8(Buffer.from(raw, 'latin1'))) return shown(fromRaw(raw));
  return shown(raw.replaceAll(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`));
}
