import { usageFailure } from '../system/errors.ts';
import type { Invocation } from './command.ts';

const MOST_ROWS = 10_000;

/** How many rows a list shows. */
export function limitOf({ limit }: Invocation['options'], usual: number): number {
  return limit === undefined ? usual : wholeNumber(limit, '--limit', MOST_ROWS);
}

export function wholeNumber(text: string, what: string, most = Number.MAX_SAFE_INTEGER): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw usageFailure(
    `${what} must be a whole number${most === MOST_ROWS ? ` up to ${MOST_ROWS}` : ''}, not "${text}".`,
  );
}
