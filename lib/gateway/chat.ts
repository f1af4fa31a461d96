import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { randomUUID } from 'node:crypto';
import { EventStream } from '../http/event-stream.ts';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { TurnAnswer } from './answer.ts';
import { ApiError } from './api-error.ts';
import { readBody } from './body.ts';
import { type ChatRequest, chatRequestOf } from './chat-request.ts';
import { factsOf } from './outcome.ts';
import { disconnectSignalOf, type RequestContext } from './request-context.ts';
import { DEFAULT_MODEL, type Turns } from './turns.ts';

type Ask = (answer: TurnAnswer) => Promise<Run>;

/** `POST /v1/chat/completions` */
export async function chat(context: RequestContext, turns: Turns): Promise<Response> {
  // Most clients can add a header where they cannot add a field.
  const workspace = context.req.header('x-codex-workspace');
  const request = chatRequestOf({ workspace, ...(await readBody(context.env.incoming)) });
  if (request.ignored.length > 0) context.header('x-codex-ignored', request.ignored.join(', '));
  const ask: Ask = (answer) => {
    const { id, answered } = turns.start({ ...request, answer, signal: disconnectSignalOf(context) });
    context.header('x-codex-run-id', String(id));
    return answered;
  };
  if (request.stream) return streamAnswer(context, request, ask);

  const answer = new TurnAnswer();
  const run = await ask(answer);
  const message = { role: 'assistant', content: answer.text, refusal: null };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: 'stop' }];
  return context.json({ ...headOf('chat.completion', request), choices, usage: usageOf(run), ...factsOf(run) });
}

async function streamAnswer(context: RequestContext, request: ChatRequest, ask: Ask): Promise<Response> {
  const stream = new EventStream(context.env.outgoing, () => context.res.headers);
  const wantsUsage = request.stream_options?.include_usage;
  const head = { ...headOf('chat.completion.chunk', request), ...(wantsUsage && { usage: null }) };
  let role: string | undefined = 'assistant';
  const answer = new TurnAnswer((content) => {
    stream.send({ ...head, choices: [{ index: 0, delta: { role, content }, finish_reason: null }] });
    role = undefined;
  });
  try {
    const run = await ask(answer);
    if (!answer.flush()) {
      throw new ApiError(502, 'answer_changed', `The model's stream broke, and it answered anew. See /runs/${run.id}.`);
    }
    stream.send({ ...head, choices: [{ index: 0, delta: {}, finish_reason: 'stop' }], ...factsOf(run) });
    if (wantsUsage) stream.send({ ...head, choices: [], usage: usageOf(run) });
    stream.complete();
  } catch (error) {
    if (!stream.isOpen) throw error;
    stream.send(ApiError.from(error).openAiBody);
  } finally {
    stream.close();
  }
  return RESPONSE_ALREADY_SENT;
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
