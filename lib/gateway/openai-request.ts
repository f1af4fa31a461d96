import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { ApiError } from './api-error.ts';
import { readBody, validated } from './body.ts';
import type { RequestContext } from './request-context.ts';
import { turnSchema } from './turns.ts';

/** Parameters that change what a client takes the answer to be, with the values that ask for nothing. */
const UNSUPPORTED: Record<string, unknown[]> = {
  tool_choice: ['none', 'auto'],
  function_call: ['none', 'auto'],
  response_format: [{ type: 'text' }],
  'text.format': [{ type: 'text' }],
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

/** The fields that both of OpenAI's APIs have. */
export const openAiSchema = turnSchema.extend({ stream: z.boolean().optional() });

/** Reads a request, and names in a header what has no effect: offered tools, and tuning such as `temperature`. */
export async function readOpenAiRequest<Request>(
  context: RequestContext,
  schema: z.ZodType<Request> & { shape: object },
): Promise<Request> {
  // Most clients can add a header where they cannot add a field.
  const body: Fields = {
    workspace: context.req.header('x-codex-workspace'),
    ...(await readBody(context.env.incoming)),
  };
  refuseUnsupported(body);
  const isIgnored = (name: string): boolean =>
    /^\w{1,40}$/.test(name) && !(name in schema.shape || name in UNSUPPORTED || isDeepStrictEqual(body[name], []));
  const ignored = Object.keys(body).filter(isIgnored).slice(0, MOST_NAMED);
  if (ignored.length > 0) context.header('x-codex-ignored', ignored.join(', '));
  return validated(schema, body);
}

function refuseUnsupported(body: Fields): void {
  for (const [param, harmless] of Object.entries(UNSUPPORTED)) {
    const given = param.split('.').reduce<unknown>((value, name) => fieldsOf(value)[name], body) ?? undefined;
    if (given === undefined || harmless.some((value) => isDeepStrictEqual(value, given))) continue;
    const message = `${param} is not supported: Codex uses its own tools, and gives one answer in plain text. Leave it out.`;
    throw new ApiError(400, 'unsupported_parameter', message, { param });
  }
}
