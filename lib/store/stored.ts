import { Failure, hasCode } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { readJsonc } from '../system/jsonc.ts';

/** A versioned JSON file in the state folder. */
export interface StoredFormat<Content> {
  version: number;
  isWhole(content: Partial<Record<keyof Content, unknown>>): boolean;
  /** Brings the content of a file of the version before up to this one. */
  migrate?(older: Record<string, unknown>): object;
  /** What the user does if it is damaged. */
  fix: string;
}

/** Undefined if there is no such file. One that cannot be used is refused, so that no write replaces it. */
export function readStored<Content extends object>(file: string, format: StoredFormat<Content>): Content | undefined {
  const damaged = (cause?: unknown): Failure =>
    new Failure('damaged-state', `${file} is damaged.`, { fix: format.fix, cause });
  let read;
  try {
    read = readJsonc(file, 'damaged-state');
  } catch (error) {
    throw hasCode(error, 'damaged-state') ? damaged(error) : error;
  }
  if (!read) return undefined;
  const { version, ...stored } = { ...(read.value as { version?: unknown }) };
  if (typeof version === 'number' && version > format.version) throw newerFormat(file, version);
  const content = version === format.version ? stored : version === format.version - 1 && format.migrate?.(stored);
  if (!content || !format.isWhole(content)) throw damaged();
  return content as Content;
}

export function writeStored<Content extends object>(
  file: string,
  { version }: StoredFormat<Content>,
  content: Content,
): void {
  writeAtomically(file, `${JSON.stringify({ version, ...content }, undefined, 2)}\n`, { isDurable: true });
}

export function newerFormat(file: string, version: number): Failure {
  return new Failure('unknown-format', `${file} has format ${version}, which this version cannot read.`, {
    fix: 'Update codex-devpod.',
  });
}

/** For a file that only we write, and that may be large. Unlike `readStored`, it leaves a damaged one to the caller. */
export function readRecord<Content extends object>(
  file: string,
  format: Omit<StoredFormat<Content>, 'fix'>,
): Content | 'damaged' | undefined {
  const text = readText(file);
  if (text === undefined) return undefined;
  const { version, ...content } = { ...ifPossible(() => JSON.parse(text) as { version?: unknown }) };
  if (typeof version === 'number' && version > format.version) throw newerFormat(file, version);
  return version === format.version && format.isWhole(content) ? (content as Content) : 'damaged';
}

/** For a file that changes often, and whose loss in a power cut costs only time. */
export function writeRecord<Content extends object>(
  file: string,
  { version }: Omit<StoredFormat<Content>, 'fix'>,
  content: Content,
): void {
  writeAtomically(file, JSON.stringify({ version, ...content }));
}
