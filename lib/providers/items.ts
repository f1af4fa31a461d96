import { type Fields, objectsOf } from '../system/fields.ts';

// The items of the Responses API: messages, reasoning, calls and their outputs.

export function isCall({ type }: Fields): boolean {
  return type === 'function_call' || type === 'custom_tool_call';
}

export function isInstruction({ role }: Fields): boolean {
  return role === 'system' || role === 'developer';
}

/** The system and developer messages that come before any other item. */
export function leadingInstructions(items: Fields[]): Fields[] {
  const firstOther = items.findIndex((item) => !isInstruction(item));
  return firstOther < 0 ? items : items.slice(0, firstOther);
}

/** The text of an item's `content` or `output`, which is a string or a list of parts. */
export function contentText(content: unknown, separator = '\n'): string {
  if (typeof content === 'string') return content;
  return objectsOf(content)
    .flatMap(({ text, refusal }) => [text, refusal].filter((part) => typeof part === 'string'))
    .join(separator);
}
