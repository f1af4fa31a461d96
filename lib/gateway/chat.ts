import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { EventStream } from '../http/event-stream.ts';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { replyWithTurn, type StreamedReply } from './openai-reply.ts';
import { openAiSchema, readOpenAiRequest } from './openai-request.ts';
import { factsOf } from './outcome.ts';
import { messagesSchema } from './prompt.ts';
import type { RequestContext } from './request-context.ts';
import { DEFAULT_MODEL, type Turns } from './turns.ts';

const chatSchema = openAiSchema.extend({
  messages: messagesSchema,
  stream_options: z.object({ include_usage: z.boolean().nullish() }).optional(),
});

type ChatRequest = z.infer<typeof chatSchema>;

/** `POST /v1/chat/completions` */
export async function chat(context: RequestContext, turns: Turns): Promise<Response> {
  const request = await readOpenAiRequest(context, chatSchema);
  return replyWithTurn(context, turns, request, {
    whole: (run, text) => completionOf(request, run, text),
    streamed: (stream) => chunksTo(stream, request),
  });
}

function completionOf(request: ChatRequest, run: Run, content: string): Fields {
  const message = { role: 'assistant', content, refusal: null };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: 'stop' }];
  return { ...headOf('chat.completion', request), choices, usage: usageOf(run), ...factsOf(run) };
}

function chunksTo(stream: EventStream, request: ChatRequest): StreamedReply {
  const wantsUsage = request.stream_options?.include_usage;
  const head = { ...headOf('chat.completion.chunk', request), ...(wantsUsage && { usage: null }) };
  let role: string | undefined = 'assistant';
  return {
    add(content) {
      stream.send({ ...head, choices: [{ index: 0, delta: { role, content }, finish_reason: null }] });
      role = undefined;
    },
    finish(run) {
      stream.send({ ...head, choices: [{ index: 0, delta: {}, finish_reason: 'stop' }], ...factsOf(run) });
      if (wantsUsage) stream.send({ ...head, choices: [], usage: usageOf(run) });
      stream.complete();
    },
    fail: (error) => stream.send(error.openAiBody),
  };
}

function headOf(object: string, { model }: ChatRequest): Fields {
  return {
    id: `chatcmpl-${randomUUID()}`,
    object,
    created: Math.floor(Date.now() / 1000),
    model: model || DEFAULT_MODEL,
  };
}

function usageOf({ inputTokens = 0, cachedInputTokens = 0, outputTokens = 0 }: Run): Fields {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedInputTokens },
  };
}
