import { hasCode } from '../../lib/system/errors.ts';
import type { FailureCode } from '../../lib/system/failure-codes.ts';

/** For `catch`: turns the failure with this code into `value`, and throws any other error on. */
export function fallbackOn<Value>(code: FailureCode, value: Value): (error: unknown) => Value {
  return (error) => {
    if (hasCode(error, code)) return value;
    throw error;
  };
}
