import type { FailureCode } from './failure-codes.ts';

/** A code of Node's or of a library's, such as `ENOENT`. */
type SystemCode = Uppercase<string>;

interface FailureDetails {
  /** What the user can do next. */
  fix: string;
  cause?: unknown;
}

/** A failure that we expected and can explain. Callers branch on `code`, never on the text. */
export class Failure extends Error {
  readonly code: FailureCode;
  readonly fix: string;

  constructor(code: FailureCode, message: string, { fix, cause }: FailureDetails) {
    super(message, { cause });
    this.code = code;
    this.fix = fix;
  }
}

/** Wrong usage: the one kind of failure that exits 2. */
export function usageFailure(message: string, fix = 'Run `codex-devpod --help` for the options.'): Failure {
  return new Failure('usage', message, { fix });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message, and below it the next step if we know one. */
export function adviceOf(error: unknown): string {
  return error instanceof Failure ? `${error.message}\n${error.fix}` : messageOf(error);
}

/** Matches our own codes and Node's (`ENOENT`) alike. */
export function hasCode(error: unknown, ...codes: (FailureCode | SystemCode)[]): boolean {
  return error instanceof Error && 'code' in error && codes.some((code) => code === error.code);
}

/** For `catch`: turns the failure with this code into `value`, and throws any other error on. */
export function fallbackOn<Value>(code: FailureCode, value: Value): (error: unknown) => Value {
  return (error) => {
    if (hasCode(error, code)) return value;
    throw error;
  };
}
