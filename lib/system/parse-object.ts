import { ifPossible } from './if-possible.ts';

/** The JSON object in a text, with its fields unchecked. Undefined if the text is missing, damaged or another value. */
export function parseObject<Content = Record<string, unknown>>(text: string | undefined): Content | undefined {
  const value = ifPossible((): unknown => JSON.parse(text ?? ''));
  return value instanceof Object && !Array.isArray(value) ? (value as Content) : undefined;
}
