import { Failure, hasCode } from '../system/errors.ts';
import { fieldsOf, parseObject } from '../system/fields.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { readJsonc } from '../system/jsonc.ts';

/** A versioned JSON file in the state folder. */
export interface StoredFormat<Content> {
  version: number;
  isWhole(content: Partial<Record<keyof Content, unknown>>): boolean;
  /** Brings the content of the previous version up to this version. */
  migrate?(older: Record<string, unknown>): object;
  /** What the user can do about a damaged file. */
  fix: string;
}

type RecordFormat<Content> = Omit<StoredFormat<Content>, 'fix'>;

/** Undefined if there is no such file. A file that cannot be used is refused, so that no write replaces it. */
export function readStored<Content>(file: string, format: StoredFormat<Content>): Content | undefined {
  const damaged = (cause?: unknown): Failure =>
    new Failure('damaged-state', `${file} is damaged.`, { fix: format.fix, cause });
  let read;
  try {
    read = readJsonc(file, 'damaged-state');
  } catch (error) {
    throw hasCode(error, 'damaged-state') ? damaged(error) : error;
  }
  if (!read) return undefined;
  const content = contentOf(file, read.value, format);
  if (content === 'damaged') throw damaged();
  return content;
}

export function writeStored<Content>(file: string, { version }: StoredFormat<Content>, content: Content): void {
  writeAtomically(file, `${JSON.stringify({ version, ...content }, undefined, 2)}\n`, { isDurable: true });
}

export function newerFormat(file: string, version: number): Failure {
  return new Failure('unknown-format', `${file} has format ${version}, which this version cannot read.`, {
    fix: 'Update codex-devpod.',
  });
}

/** Reads a file that only we write, and that may be large. Unlike `readStored`, it leaves damage to the caller. */
export function readRecord<Content>(file: string, format: RecordFormat<Content>): Content | 'damaged' | undefined {
  const text = readText(file);
  return text === undefined ? undefined : contentOf(file, parseObject(text), format);
}

/** Writes a file that only we read. Unless it `isDurable`, a power cut may lose it. */
export function writeRecord<Content>(
  file: string,
  format: RecordFormat<Content>,
  content: Content,
  options?: { isDurable: boolean },
): void {
  writeAtomically(file, JSON.stringify({ version: format.version, ...content }), options);
}

function contentOf<Content>(file: string, parsed: unknown, format: RecordFormat<Content>): Content | 'damaged' {
  const { version, ...stored } = fieldsOf(parsed);
  if (typeof version === 'number' && version > format.version) throw newerFormat(file, version);
  const content = version === format.version ? stored : version === format.version - 1 && format.migrate?.(stored);
  return content && format.isWhole(content as object) ? (content as Content) : 'damaged';
}
