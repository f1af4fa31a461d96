import { z } from 'zod';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { TurnAnswer } from './answer.ts';
import { readBody, validated } from './body.ts';
import { BoundedList } from './bounded-list.ts';
import { factsOf } from './outcome.ts';
import { type ChatMessage, messagesSchema } from './prompt.ts';
import type { RequestContext } from './request-context.ts';
import { Requester } from './requester.ts';
import { type Turns, turnSchema } from './turns.ts';

const REPORTED_EVENTS = /^(turn\/(started|completed|plan\/updated)|item\/completed|error|warning)$/;
const TOOL_ITEMS = /^(commandExecution|fileChange|webSearch|imageView|imageGeneration|\w+ToolCall)$/;

// Strict, since a misspelt `conversation_id` or `workspace` would send the turn to the wrong place.
const completionSchema = z
  .strictObject({
    ...turnSchema.shape,
    prompt: z.string().optional(),
    messages: messagesSchema.optional(),
    system_prompt: z.string().optional(),
  })
  .refine(
    ({ prompt, messages }) => (prompt === undefined) !== (messages === undefined),
    'Give either prompt or messages.',
  );

/** `POST /completion` */
export async function complete(context: RequestContext, turns: Turns): Promise<Response> {
  const { prompt = '', system_prompt, ...request } = validated(completionSchema, await readBody(context.env.incoming));
  const system: ChatMessage[] = system_prompt ? [{ role: 'system', content: system_prompt }] : [];
  const messages: ChatMessage[] = [...system, ...(request.messages ?? [{ role: 'user', content: prompt }])];

  const [answer, events, toolCalls] = [new TurnAnswer(), new BoundedList(), new BoundedList()];
  const onEvent = (method: string, params: Fields): void => {
    if (REPORTED_EVENTS.test(method)) events.add({ method, params });
    if (method === 'item/completed' && TOOL_ITEMS.test(String(fieldsOf(params.item).type))) toolCalls.add(params.item);
  };
  const requester = new Requester(context);
  const run = await turns.start({ ...request, messages, answer, onEvent, requester }).answered;
  return context.json({
    content: answer.text,
    ...factsOf(run),
    usage: {
      input_tokens: run.inputTokens,
      cached_input_tokens: run.cachedInputTokens,
      output_tokens: run.outputTokens,
    },
    tool_calls: toolCalls.items,
    events: events.items,
    omitted: { tool_calls: toolCalls.omitted, events: events.omitted },
  });
}
