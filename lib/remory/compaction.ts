import { messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import type { Actor } from './actor.ts';
import { type Branch, branchesOf } from './children.ts';
import { type Context, isOverflow, withContext } from './context.ts';
import { isCall } from './items.ts';
import { makeMemory, type Memory } from './memory.ts';
import type { ModelRequest } from './request.ts';
import { acceptSample } from './service.ts';
import { descriptors, keyOf } from './store.ts';
import { release } from './threads.ts';
import { chosenEncoder } from './training/encoder.ts';

/** Compacts a thread with its finished sub-agents. Nothing is changed until Codex comes back with the new marker. */
export async function compact(actor: Actor, request: ModelRequest, signal: AbortSignal): Promise<Memory> {
  const branches: Branch[] = [];
  try {
    for await (const branch of branchesOf(actor, request.thread, signal)) branches.push(branch);
    const memory = await withContext(actor, request.conversation, signal, (context) =>
      fold(actor, request, context, branches, signal),
    );
    if (memory.sample) await offerSample(actor, memory.sample);
    return memory;
  } finally {
    await Promise.all(branches.map(({ handle }) => release(actor, { handle, url: actor.service.url })));
  }
}

async function fold(
  actor: Actor,
  request: ModelRequest,
  context: Context,
  branches: Branch[],
  signal: AbortSignal,
): Promise<Memory> {
  const training = request.parent ? {} : trainingFields(actor, context, branches);
  let memory: Memory;
  try {
    memory = await makeMemory(actor, context, signal, { branches, training });
  } catch (error) {
    if (branches.length === 0 || !isOverflow(error)) throw error;
    return fold(actor, request, context, branches.slice(0, Math.floor(branches.length / 2)), signal);
  }
  const place = { handle: memory.handle, url: actor.service.url };
  try {
    descriptors.set(keyOf(memory.handle), {
      ...place,
      identity: actor.identity,
      thread: request.thread,
      tokens: memory.tokens,
      leading: context.preamble.leading,
      prefix: keyOf(actor.format.prefixOf(context.preamble)),
      folded: branches.map(({ key }) => key),
    });
  } catch (error) {
    await release(actor, place);
    throw error;
  }
  for (const unused of descriptors.trim()) void release(actor, unused);
  return memory;
}

/** The trainer learns to predict the assistant's next turn from plain text, so only such a context is a sample. */
function trainingFields(
  { info, format, isTraining }: Actor,
  { items, hasImages }: Context,
  branches: Branch[],
): Fields {
  const last = items.at(-1);
  const awaitsAssistant = last && last.role !== 'assistant' && last.type !== 'reasoning' && !isCall(last);
  const isSample = isTraining && awaitsAssistant && !hasImages && branches.length === 0;
  return { encoder_version: chosenEncoder(info), ...(isSample && { capture_opening_ids: format.opening }) };
}

async function offerSample(actor: Actor, sample: string): Promise<void> {
  await acceptSample(actor.service, sample, actor.closed).catch((error: unknown) =>
    actor.warn(`A compaction is saved, but will not be trained on. ${messageOf(error)}`),
  );
}
