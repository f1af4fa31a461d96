import { ifPossible } from './if-possible.ts';

/** A JSON object from another program. We look at a few of its fields, and pass the rest on as it came. */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

/** A list in a message, or none. */
export function listOf<Item = unknown>(value: unknown): Item[] {
  return Array.isArray(value) ? (value as Item[]) : [];
}

/** The objects of a list in a message, or none. */
export function objectsOf(value: unknown): Fields[] {
  return listOf(value).map(fieldsOf);
}

/** The JSON object in a text, with its fields unchecked. Undefined if the text is missing, damaged or another value. */
export function parseObject<Content = Fields>(text: string | undefined): Content | undefined {
  const value = ifPossible((): unknown => JSON.parse(text ?? ''));
  return isFields(value) ? (value as Content) : undefined;
}
