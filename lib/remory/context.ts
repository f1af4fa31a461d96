import { isInstruction, leadingInstructions } from '../providers/items.ts';
import { Failure, messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import type { Preamble } from './chat-format.ts';
import { describeImages, hasImage } from './images.ts';
import { isCodexContext, itemText, lastCompaction, type Marker, messageFrom, type ModelInput } from './items.ts';
import type { RemoryModel } from './model.ts';
import { isMemoryLost } from './service.ts';
import { keyOf, type MemoryRecord, memoryRecords } from './store.ts';

const LEAST_ROOM_TOKENS = 256;
/** SGLang keeps a few positions for itself. */
const RESERVED_TOKENS = 8;
/** Remory's words for a prompt that does not fit, and SGLang's. */
const OVERFLOW = /exceed backend limit|longer than the model's context|maximum context length|maximum allowed length/;

/** What the model is shown of a conversation. */
export interface Context {
  preamble: Preamble;
  /** The memory that stands for the prefix and for all that came before `items`. */
  memory?: MemoryRecord;
  items: Fields[];
  hasImages: boolean;
}

/** Runs `work` on a conversation's context, and again from the summary if the service has lost the memory. */
export async function withContext<Result>(
  model: RemoryModel,
  conversation: ModelInput,
  signal: AbortSignal,
  work: (context: Context) => Promise<Result>,
): Promise<Result> {
  const context = await contextOf(model, conversation, signal);
  try {
    return await work(context);
  } catch (error) {
    if (!context.memory || !isMemoryLost(error)) throw error;
    model.lost.add(context.memory.handle);
    return work(await contextOf(model, conversation, signal));
  }
}

/** The body of a `/generate` that goes on from `tail`, the tokens after the prefix or the memory. */
export function generateBody(
  { format, info }: RemoryModel,
  { memory, preamble }: Context,
  tail: number[],
  { max_new_tokens: wanted, ...sampling }: Fields & { max_new_tokens: number },
): Fields {
  const ids = memory ? tail : format.prefixOf(preamble).concat(tail);
  const size = ids.length + (memory?.tokens ?? 0);
  const room = info.context_limit - RESERVED_TOKENS - size;
  if (room < LEAST_ROOM_TOKENS) {
    const message = `The conversation has ${size} tokens, and fills the service's context of ${info.context_limit}.`;
    throw new Failure('context-full', message, { fix: 'Go back to an earlier message, or start a new conversation.' });
  }
  return {
    input_ids: ids,
    sampling_params: { ...sampling, max_new_tokens: Math.min(wanted, room) },
    ...(memory && { remory: { handle: memory.handle } }),
  };
}

export function isOverflow(error: unknown): boolean {
  return error instanceof Failure && (error.code === 'context-full' || OVERFLOW.test(messageOf(error)));
}

async function contextOf(model: RemoryModel, conversation: ModelInput, signal: AbortSignal): Promise<Context> {
  const { items, ...rest } = arrange(model, conversation);
  return { ...rest, items: await describeImages(model, items, signal), hasImages: items.some(hasImage) };
}

function arrange(model: RemoryModel, { instructions, tools, input }: ModelInput): Omit<Context, 'hasImages'> {
  const leading = leadingInstructions(input);
  const preamble = { instructions, tools, leading };
  const { index, marker } = lastCompaction(input);
  if (!marker) return { preamble, items: input.slice(leading.length) };

  // Before the marker, Codex repeats the user's messages and the current rules. The memory has the messages already,
  // but its rules may be out of date, so only the rules are kept.
  const rules = input.slice(leading.length, index).filter((item) => isInstruction(item) || isCodexContext(item));
  const recent = input.slice(index + 1);
  const memory = usableMemory(model, marker, preamble);
  if (!memory) {
    const summary = messageFrom('user', `[Summary of the conversation so far]\n${marker.summary}`);
    return { preamble, items: [...rules, summary, ...recent] };
  }
  const inPrefix = new Set(memory.leading.map(itemText));
  const changed = leading.filter((item) => !inPrefix.has(itemText(item)));
  return { preamble: { ...preamble, leading: memory.leading }, memory, items: [...changed, ...rules, ...recent] };
}

function usableMemory(model: RemoryModel, { handle }: Marker, preamble: Preamble): MemoryRecord | undefined {
  const memory = memoryRecords.get(keyOf(handle));
  const problem = memory ? problemWith(model, memory, preamble) : 'this machine has no record of its memory';
  if (!problem) return memory;
  model.warn(`This conversation goes on from its summary alone: ${problem}.`, handle);
  return undefined;
}

function problemWith(model: RemoryModel, memory: MemoryRecord, preamble: Preamble): string | undefined {
  if (memory.identity !== model.identity) return 'its memory is of another actor or checkpoint';
  if (model.lost.has(memory.handle)) return 'the Remory service has lost its memory';
  // The first message is the base instructions. The others come and go with Codex's compactions and permissions.
  const isSameBase =
    preamble.instructions !== '' || itemText(memory.leading[0] ?? {}) === itemText(preamble.leading[0] ?? {});
  const prefix = keyOf(model.format.prefixOf({ ...preamble, leading: memory.leading }));
  return isSameBase && prefix === memory.prefix ? undefined : 'its tools or instructions have changed';
}
