import { z } from 'zod';
import { PROMPT_LIMIT_CHARACTERS } from '../runs/queue.ts';
import { fieldsOf } from '../system/fields.ts';
import { promptTooLong } from './api-error.ts';
import { arraySchema } from './body.ts';
import { callText, type ChatMessage, resultText, textSchema } from './prompt.ts';

const MOST_ITEMS = 10_000;

const itemSchema = z.discriminatedUnion(
  'type',
  [
    z.object({
      type: z.literal('message'),
      role: z.enum(['system', 'developer', 'user', 'assistant']),
      content: textSchema,
    }),
    z.object({ type: z.literal('function_call'), call_id: z.string(), name: z.string(), arguments: z.string() }),
    z.object({ type: z.literal('custom_tool_call'), call_id: z.string(), name: z.string(), input: z.string() }),
    z.object({
      type: z.enum(['function_call_output', 'custom_tool_call_output']),
      call_id: z.string(),
      output: textSchema,
    }),
    z.object({ type: z.literal('item_reference'), id: z.string() }),
    z.object({ type: z.literal('reasoning') }),
  ],
  'only messages, tool calls and their outputs are supported',
);

type Item = z.infer<typeof itemSchema>;

/** The `input` of the Responses API. A string is the user's message, and an item with no type is a message. */
export const inputSchema = z.preprocess(
  (input) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input),
  arraySchema(
    z.preprocess((item) => ({ type: 'message', ...fieldsOf(item) }), itemSchema),
    z
      .array(z.unknown(), 'give a string or a list of items')
      .max(MOST_ITEMS, `give at most ${MOST_ITEMS} items, or continue with previous_response_id`),
  ),
);

/** `textOf` gives an earlier answer, which the AI SDK sends as its id alone. */
export function messagesOf(items: Item[], textOf: (id: string) => string): ChatMessage[] {
  let characters = 0;
  // A small body can refer to many long answers.
  const boundedTextOf = (id: string): string => {
    const text = textOf(id);
    characters += text.length;
    if (characters > PROMPT_LIMIT_CHARACTERS) throw promptTooLong();
    return text;
  };
  return items.flatMap((item) => messageOf(item, boundedTextOf) ?? []);
}

function messageOf(item: Item, textOf: (id: string) => string): ChatMessage | undefined {
  switch (item.type) {
    case 'message':
      return { role: item.role, content: item.content };
    case 'function_call':
      return { role: 'assistant', content: callText(item.call_id, item.name, item.arguments) };
    case 'custom_tool_call':
      return { role: 'assistant', content: callText(item.call_id, item.name, item.input) };
    case 'function_call_output':
    case 'custom_tool_call_output':
      return { role: 'tool', content: resultText(item.call_id, item.output) };
    case 'item_reference':
      return { role: 'assistant', content: textOf(item.id) };
    case 'reasoning':
      return undefined;
  }
}
