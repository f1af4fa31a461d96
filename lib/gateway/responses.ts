import { z } from 'zod';
import type { EventStream } from '../http/event-stream.ts';
import { responsesUsageOf } from '../providers/response-writer.ts';
import type { Run } from '../runs/run.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { invalidRequest } from './api-error.ts';
import { type EarlierResponses, publicIdOf } from './earlier-responses.ts';
import { replyWithTurn, type StreamedReply } from './openai-reply.ts';
import { openAiSchema, readOpenAiRequest } from './openai-request.ts';
import { factsOf } from './outcome.ts';
import type { ChatMessage } from './prompt.ts';
import type { RequestContext } from './request-context.ts';
import { inputSchema, messagesOf } from './response-input.ts';
import { DEFAULT_MODEL, type Turns } from './turns.ts';

const responseSchema = openAiSchema.extend({
  input: inputSchema,
  instructions: z.string().optional(),
  previous_response_id: z.string().optional(),
  background: z.literal(false, 'not supported. Stream the request, or use POST /tasks').optional(),
  conversation: z.never('not supported. Use previous_response_id or conversation_id').optional(),
  prompt: z.never('stored prompts are not supported. Use instructions').optional(),
});

type ResponseRequest = z.infer<typeof responseSchema>;

/** `POST /v1/responses` */
export async function respond(context: RequestContext, turns: Turns, earlier: EarlierResponses): Promise<Response> {
  const request = await readOpenAiRequest(context, responseSchema);
  const { input, instructions, previous_response_id: previous } = request;
  if (previous !== undefined && request.conversation_id !== undefined)
    throw invalidRequest('Give either previous_response_id or conversation_id.', 'previous_response_id');
  const system: ChatMessage[] = instructions ? [{ role: 'system', content: instructions }] : [];
  const messages = [...system, ...messagesOf(input, (id) => earlier.textOf(id))];
  const order = { ...request, messages, ...(previous !== undefined && earlier.continuation(previous, request)) };
  return replyWithTurn(context, turns, order, {
    whole: (run, text) => completedResponseOf(request, run, text),
    streamed: (stream, runId) => eventsTo(stream, request, turns.runOf(runId)),
  });
}

function eventsTo(stream: EventStream, request: ResponseRequest, queued: Run): StreamedReply {
  let sequence = 0;
  const send = (type: string, details: Fields): void =>
    stream.send({ type, sequence_number: sequence++, ...details }, type);
  const place = { item_id: publicIdOf('msg', queued), output_index: 0, content_index: 0 };
  const begin = (): void => {
    for (const stage of ['created', 'in_progress'])
      send(`response.${stage}`, { response: responseOf(request, queued) });
    const item = { ...messageOf(queued, ''), status: 'in_progress', content: [] };
    send('response.output_item.added', { output_index: 0, item });
    send('response.content_part.added', { ...place, part: partOf('') });
  };
  return {
    add(delta) {
      if (sequence === 0) begin();
      send('response.output_text.delta', { ...place, delta, logprobs: [] });
    },
    finish(run, text) {
      send('response.output_text.done', { ...place, text, logprobs: [] });
      send('response.content_part.done', { ...place, part: partOf(text) });
      send('response.output_item.done', { output_index: 0, item: messageOf(run, text) });
      send('response.completed', { response: completedResponseOf(request, run, text) });
    },
    fail({ openAiBody }) {
      // OpenAI documents the fields at the top, but its clients throw only if they are in `error`.
      const { code, message, param } = fieldsOf(openAiBody.error);
      send('error', { code, message, param, ...openAiBody });
    },
  };
}

function responseOf({ model, instructions, previous_response_id }: ResponseRequest, run: Run): Fields {
  return {
    id: publicIdOf('resp', run),
    object: 'response',
    created_at: Math.floor(run.queuedAt / 1000),
    status: 'in_progress',
    model: model || DEFAULT_MODEL,
    instructions: instructions ?? null,
    previous_response_id: previous_response_id ?? null,
    output: [],
    error: null,
    incomplete_details: null,
    tools: [],
    tool_choice: 'none',
    parallel_tool_calls: false,
  };
}

function completedResponseOf(request: ResponseRequest, run: Run, text: string): Fields {
  const { inputTokens: promptTokens = 0, cachedInputTokens: cachedTokens = 0, outputTokens = 0 } = run;
  const usage = responsesUsageOf({ promptTokens, cachedTokens, outputTokens });
  return { ...responseOf(request, run), status: 'completed', output: [messageOf(run, text)], usage, ...factsOf(run) };
}

function messageOf(run: Run, text: string): Fields {
  return {
    type: 'message',
    id: publicIdOf('msg', run),
    status: 'completed',
    role: 'assistant',
    content: [partOf(text)],
  };
}

function partOf(text: string): Fields {
  return { type: 'output_text', text, annotations: [] };
}
