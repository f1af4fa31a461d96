import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { randomUUID } from 'node:crypto';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { Answer } from './answer.ts';
import { readBody } from './body.ts';
import { type ChatRequest, chatRequestOf } from './chat-request.ts';
import { EventStream } from './event-stream.ts';
import { departureOf, type Exchange } from './exchange.ts';
import { factsOf } from './outcome.ts';
import { Refusal } from './refusal.ts';
import { DEFAULT_MODEL, type Turns } from './turns.ts';

type Ask = (answer: Answer) => Promise<Run>;

/** `POST /v1/chat/completions` */
export async function chat(exchange: Exchange, turns: Turns): Promise<Response> {
  // Most clients can add a header where they cannot add a field.
  const workspace = exchange.req.header('x-codex-workspace');
  const request = chatRequestOf({ workspace, ...(await readBody(exchange.env.incoming)) });
  if (request.ignored.length > 0) exchange.header('x-codex-ignored', request.ignored.join(', '));
  const ask: Ask = (answer) => {
    const { id, answered } = turns.start({ ...request, answer, signal: departureOf(exchange) });
    exchange.header('x-codex-run-id', String(id));
    return answered;
  };
  if (request.stream) return streamAnswer(exchange, request, ask);

  const answer = new Answer();
  const run = await ask(answer);
  const message = { role: 'assistant', content: answer.text, refusal: null };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: 'stop' }];
  return exchange.json({ ...headOf('chat.completion', request), choices, usage: usageOf(run), ...factsOf(run) });
}

async function streamAnswer(exchange: Exchange, request: ChatRequest, ask: Ask): Promise<Response> {
  const stream = new EventStream(exchange.env.outgoing, () => exchange.res.headers);
  const wantsUsage = request.stream_options?.include_usage;
  const head = { ...headOf('chat.completion.chunk', request), ...(wantsUsage && { usage: null }) };
  let role: string | undefined = 'assistant';
  const answer = new Answer((content) => {
    stream.send({ ...head, choices: [{ index: 0, delta: { role, content }, finish_reason: null }] });
    role = undefined;
  });
  try {
    const run = await ask(answer);
    if (!answer.flush()) {
      throw new Refusal(502, 'answer_changed', `The model's stream broke, and it answered anew. See /runs/${run.id}.`);
    }
    stream.send({ ...head, choices: [{ index: 0, delta: {}, finish_reason: 'stop' }], ...factsOf(run) });
    if (wantsUsage) stream.send({ ...head, choices: [], usage: usageOf(run) });
    stream.complete();
  } catch (error) {
    if (!stream.isOpen) throw error;
    stream.send(Refusal.from(error).openAiBody);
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
