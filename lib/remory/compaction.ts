import { isCall } from '../providers/items.ts';
import { messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { type Context, isOverflow, withContext } from './context.ts';
import { makeMemory, type Memory } from './memory.ts';
import type { RemoryModel } from './model.ts';
import type { RemoryRequest } from './request.ts';
import { releaseMemory } from './retention.ts';
import { acceptSample } from './service.ts';
import { keyOf, memoryRecords } from './store.ts';
import { type Branch, subAgentMemories } from './sub-agents.ts';
import { chosenEncoder } from './training/encoder.ts';

/** Compacts a conversation with its finished sub-agents. Nothing changes until Codex comes back with the new marker. */
export async function compact(model: RemoryModel, request: RemoryRequest, signal: AbortSignal): Promise<Memory> {
  const branches: Branch[] = [];
  try {
    for await (const branch of subAgentMemories(model, request.conversationId, signal)) branches.push(branch);
    const memory = await withContext(model, request.conversation, signal, (context) =>
      fold(model, request, context, branches, signal),
    );
    if (memory.sample) {
      await acceptSample(model.service, memory.sample, model.closed).catch((error: unknown) =>
        model.warn(`A compaction is saved, but will not be trained on. ${messageOf(error)}`),
      );
    }
    return memory;
  } finally {
    await Promise.all(branches.map(({ handle }) => releaseMemory(model, handle)));
  }
}

async function fold(
  model: RemoryModel,
  request: RemoryRequest,
  context: Context,
  branches: Branch[],
  signal: AbortSignal,
): Promise<Memory> {
  const training = request.parentId ? {} : trainingFields(model, context, branches);
  let memory: Memory;
  try {
    memory = await makeMemory(model, context, signal, { branches, training });
  } catch (error) {
    if (branches.length === 0 || !isOverflow(error)) throw error;
    return fold(model, request, context, branches.slice(0, Math.floor(branches.length / 2)), signal);
  }
  try {
    memoryRecords.set(keyOf(memory.handle), {
      handle: memory.handle,
      url: model.service.url,
      identity: model.identity,
      thread: request.conversationId,
      tokens: memory.tokens,
      leading: context.preamble.leading,
      prefix: keyOf(model.format.prefixOf(context.preamble)),
      folded: branches.map(({ key }) => key),
    });
  } catch (error) {
    await releaseMemory(model, memory.handle);
    throw error;
  }
  for (const unused of memoryRecords.trim()) void releaseMemory(model, unused.handle, unused.url);
  return memory;
}

/** The trainer learns to predict the assistant's next turn from plain text, so only such a context is a sample. */
function trainingFields(
  { info, format, isTraining }: RemoryModel,
  { items, hasImages }: Context,
  branches: Branch[],
): Fields {
  const last = items.at(-1);
  const awaitsAssistant = last && last.role !== 'assistant' && last.type !== 'reasoning' && !isCall(last);
  const isSample = isTraining && awaitsAssistant && !hasImages && branches.length === 0;
  return { encoder_version: chosenEncoder(info), ...(isSample && { capture_opening_ids: format.opening }) };
}
