import { findNodeAtLocation, parse, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { Failure } from './errors.ts';
import type { FailureCode } from './failure-codes.ts';
import { readBytes } from './files.ts';
import { decodeText, syntaxFix } from './text.ts';

const MIB = 2 ** 20;
const DEPTH_LIMIT = 100;

export interface JsoncFile {
  value: unknown;
  /** A failure that gives the line and column of the value at `path`, or of its nearest parent. */
  invalid(path: (string | number)[], problem: string): Failure;
}

export interface JsoncSource {
  limitBytes?: number;
  read?: (file: string, mostBytes: number) => Buffer | undefined;
}

/** Reads JSON as people write it, with comments and trailing commas. Undefined if there is no such file. */
export function readJsonc(
  file: string,
  failureCode: FailureCode,
  { limitBytes = MIB, read = readBytes }: JsoncSource = {},
): JsoncFile | undefined {
  const bytes = read(file, limitBytes + 1);
  if (!bytes) return undefined;
  if (bytes.length > limitBytes) {
    throw new Failure(failureCode, `${file}: the file is larger than ${limitBytes / MIB} MiB.`, {
      fix: 'Check that it is the right file, or make it smaller.',
    });
  }
  const text = decodeText(bytes, file, failureCode);
  const invalidAt = (offset: number, problem: string, fix = 'Correct the file, then try again.'): Failure => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return new Failure(failureCode, `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}.`, { fix });
  };
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > DEPTH_LIMIT) throw invalidAt(offset, `nested more than ${DEPTH_LIMIT} deep`);
  };
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: () => depth--, onArrayEnd: () => depth-- });
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const { offset, error } = errors[0];
    throw invalidAt(
      offset,
      inWords(printParseErrorCode(error)),
      syntaxFix(text, text.slice(0, offset).split(/\r\n?|\n/).length),
    );
  }
  const offsetOf = (path: (string | number)[]): number => {
    const tree = parseTree(text);
    return (tree && findNodeAtLocation(tree, path)?.offset) ?? (path.length > 0 ? offsetOf(path.slice(0, -1)) : 0);
  };
  return { value, invalid: (path, problem) => invalidAt(offsetOf(path), problem) };
}

/** `CommaExpected` becomes `comma expected`. */
function inWords(code: string): string {
  return code.replaceAll(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}
