import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Fields } from '../system/fields.ts';
import { ApiError } from './api-error.ts';
import { validated } from './body.ts';
import { messagesSchema } from './prompt.ts';
import { turnSchema } from './turns.ts';

/** Parameters that change what a client takes the answer to be, with the values that ask for nothing. */
const UNSUPPORTED: Record<string, unknown[]> = {
  tools: [[]],
  functions: [[]],
  tool_choice: ['none', 'auto'],
  function_call: ['none', 'auto'],
  response_format: [{ type: 'text' }],
  n: [1],
  stop: [[], ''],
  logprobs: [false],
  top_logprobs: [0],
  logit_bias: [{}],
  modalities: [['text']],
  audio: [],
  web_search_options: [],
};
const MOST_NAMED = 30;

const chatSchema = turnSchema.extend({
  messages: messagesSchema,
  stream: z.boolean().optional(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).optional(),
});

export interface ChatRequest extends z.infer<typeof chatSchema> {
  /** Parameters that only tune the model, such as `temperature`. Many clients always send some. */
  ignored: string[];
}

export function chatRequestOf(body: Fields): ChatRequest {
  for (const [param, harmless] of Object.entries(UNSUPPORTED)) {
    if (body[param] === undefined || harmless.some((value) => isDeepStrictEqual(value, body[param]))) continue;
    const message = `${param} is not supported: Codex uses its own tools, and gives one answer in plain text. Leave it out.`;
    throw new ApiError(400, 'unsupported_parameter', message, { param });
  }
  const isIgnored = (name: string): boolean =>
    /^\w{1,40}$/.test(name) && !(name in chatSchema.shape || name in UNSUPPORTED);
  return { ...validated(chatSchema, body), ignored: Object.keys(body).filter(isIgnored).slice(0, MOST_NAMED) };
}
