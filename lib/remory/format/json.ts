import { ifPossible } from '../../system/if-possible.ts';

export const MAX_DEPTH = 100;

/** Undefined for what is not JSON, or is nested so deeply that a template would overflow the stack. */
export function parseJson(text: string): unknown {
  const value = ifPossible((): unknown => JSON.parse(text));
  return fitsIn(MAX_DEPTH, value) ? value : undefined;
}

function fitsIn(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((member) => fitsIn(levels - 1, member));
}
