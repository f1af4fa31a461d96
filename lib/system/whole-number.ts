import { usageFailure } from './errors.ts';

/** Reads a number that the user gave. `name` starts the refusal: an option, a variable, or words such as `An id`. */
export function wholeNumber(text: string, name: string, least = 1, most = Number.MAX_SAFE_INTEGER): number {
  if (/^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most) return Number(text);
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  throw usageFailure(`${name} cannot be "${text}".`, `Give a whole number ${range}.`);
}
