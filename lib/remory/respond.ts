import { isCall } from '../providers/items.ts';
import type { ResponsesErrorCode, ResponseWriter } from '../providers/response-writer.ts';
import type { ResponsesRequest } from '../providers/responses-server.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { streamAnswer } from './answer.ts';
import { compact } from './compaction.ts';
import { isOverflow, withContext } from './context.ts';
import type { Generation } from './generate.ts';
import { compactionItem, lastCompaction } from './items.ts';
import { isGlm, type RemoryModel } from './model.ts';
import { readRequest } from './request.ts';
import { recordRequest } from './retention.ts';
import { keepFinishedSubAgent } from './sub-agents.ts';

/** Answers one request of Codex's. None of its headers or fields is passed on to the service. */
export function respond(model: RemoryModel, request: ResponsesRequest, writer: ResponseWriter): Promise<void> {
  return generateResponse(model, request, writer).then(
    (generation) => writer.complete(generation),
    (error: unknown) =>
      writer.fail(codeOf(error), error instanceof Failure ? `${error.message} ${error.fix}` : messageOf(error)),
  );
}

async function generateResponse(
  model: RemoryModel,
  given: ResponsesRequest,
  writer: ResponseWriter,
): Promise<Generation> {
  const { signal } = given;
  const request = readRequest(given);
  const { conversationId: id, parentId, conversation, answerSchema } = request;
  recordRequest(model, id, lastCompaction(conversation.input).marker?.handle);
  if (request.isCompaction) {
    const memory = await compact(model, request, signal);
    writer.add(compactionItem(memory));
    return memory.generation;
  }
  const generation = await withContext(model, conversation, signal, (context) =>
    streamAnswer(model, context, answerSchema, writer, signal),
  );
  if (parentId && !isGlm(model.info) && !writer.output.some(isCall)) {
    keepFinishedSubAgent(parentId, id, { ...conversation, input: [...conversation.input, ...writer.output] });
  }
  return generation;
}

function codeOf(error: unknown): ResponsesErrorCode {
  if (isOverflow(error)) return 'context_length_exceeded';
  return hasCode(error, 'network', 'http-502', 'http-503', 'http-504') ? 'server_error' : 'invalid_prompt';
}
