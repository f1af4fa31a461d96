import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { EventStream } from '../http/event-stream.ts';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { TurnAnswer } from './answer.ts';
import { ApiError } from './api-error.ts';
import { STARTED_STATUS } from './outcome.ts';
import type { RequestContext } from './request-context.ts';
import { Requester } from './requester.ts';
import type { TurnOrder, Turns } from './turns.ts';

/** How one of OpenAI's APIs writes an answer. */
export interface ReplyFormat {
  whole(run: Run, text: string): Fields;
  streamed(stream: EventStream, runId: number): StreamedReply;
}

/** Nothing is sent before the first text, so that an early failure has a status of its own. */
export interface StreamedReply {
  add(text: string): void;
  finish(run: Run, text: string): void;
  fail(error: ApiError): void;
}

/** Runs a turn, and answers with it whole or as a stream. */
export async function replyWithTurn(
  context: RequestContext,
  turns: Turns,
  order: TurnOrder & { stream?: boolean },
  format: ReplyFormat,
): Promise<Response> {
  const requester = new Requester(context);
  let reply: StreamedReply | undefined = undefined;
  const answer = new TurnAnswer((text) => reply?.add(text));
  const { id, answered } = turns.start({ ...order, answer, requester });
  context.header('x-codex-run-id', String(id));
  if (!order.stream) return context.json(format.whole(await answered, answer.text));

  const stream = new EventStream(context.env.outgoing, () => context.res.headers);
  reply = format.streamed(stream, id);
  try {
    const run = await answered;
    if (!answer.flush()) {
      const problem = `The model's stream broke, and it answered anew. See /runs/${id}.`;
      throw new ApiError(STARTED_STATUS, 'answer_changed', problem);
    }
    reply.finish(run, answer.text);
  } catch (error) {
    if (!stream.isOpen) throw error;
    requester.noteStreamFailure();
    reply.fail(ApiError.from(error));
  } finally {
    stream.close();
  }
  return RESPONSE_ALREADY_SENT;
}
