import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf, isFields } from '../system/fields.ts';
import { type Context, generateBody } from './context.ts';
import { type Generation, generate, withoutEndMarkers } from './generate.ts';
import { type Marker, messageFrom } from './items.ts';
import type { RemoryModel } from './model.ts';
import { releaseMemory } from './retention.ts';
import { encodeMemory } from './service.ts';

const USUAL_SUMMARY_TOKENS = 4096;
const RETRY_TEMPERATURE = 0.6;
/** Room for the tokens that the service puts around a summary and a memory. */
const FRAME_TOKENS = 128;
const SUMMARY_REQUEST =
  'Summarise this conversation so that you can go on from the summary alone: the task, what is done, constraints, and next steps.';

interface Summary {
  summary: string;
  generation: Generation;
}

export interface Memory extends Marker, Summary {
  /** How much of the context the memory takes, prefix included. */
  tokens: number;
  sample?: string;
}

interface Extras {
  branches?: Marker[];
  /** More fields for `/v1/compact`. */
  training?: Fields;
}

/** Has the service summarise a context and encode it as a memory, which the caller then owns. */
export async function makeMemory(
  model: RemoryModel,
  context: Context,
  signal: AbortSignal,
  { branches = [], training }: Extras = {},
): Promise<Memory> {
  const { format, service } = model;
  const results = branches.map(({ summary }) => messageFrom('user', `[Summary of a finished sub-agent]\n${summary}`));
  const { summary, generation } = await summarise(model, { ...context, items: [...context.items, ...results] }, signal);
  const [prefix, summaryIds] = [format.prefixOf(context.preamble), format.encodeText(summary)];
  const request = {
    prefix_ids: prefix,
    history_ids: format.historyOf(context.items),
    summary_ids: summaryIds,
    previous: context.memory?.handle,
    ...(branches.length > 0 && { branches: branches.map(({ handle }) => handle) }),
    ...training,
  };
  // The encoding is not aborted: the service would finish it anyway, and only its answer names the memory to delete.
  const { handle, sample, softTokens } = await encodeMemory(service, request, model.closed);
  if (signal.aborted) await releaseMemory(model, handle);
  signal.throwIfAborted();
  return { handle, sample, summary, generation, tokens: prefix.length + summaryIds.length + softTokens + FRAME_TOKENS };
}

/** The second try is sampled: at temperature 0 a bad summary would repeat, and block the conversation for good. */
async function summarise(model: RemoryModel, context: Context, signal: AbortSignal): Promise<Summary> {
  const brief = [...context.items, messageFrom('developer', 'Keep the summary of this conversation short.')];
  const written =
    (await trySummary(model, context, 0, signal)) ??
    (await trySummary(model, { ...context, items: brief }, RETRY_TEMPERATURE, signal));
  if (written) return written;
  throw new Failure('remory-summary', "The model's summary was empty or too long, twice.", {
    fix: 'The conversation is as it was. Try /compact again.',
  });
}

async function trySummary(
  model: RemoryModel,
  context: Context,
  temperature: number,
  signal: AbortSignal,
): Promise<Summary | undefined> {
  const { format, info } = model;
  const { items } = context;
  const contract = fieldsOf(info.config.summary_contract);
  const { generation_suffix_ids: suffix, output_schema: schema } = contract;
  const tail = Array.isArray(suffix)
    ? format.historyOf(items).concat(suffix as number[])
    : format.historyOf([...items, messageFrom('user', SUMMARY_REQUEST)]).concat(format.opening);
  const sampling = {
    temperature,
    max_new_tokens: Number(contract.max_summary_tokens ?? USUAL_SUMMARY_TOKENS),
    ...(isFields(schema) && { json_schema: JSON.stringify(schema) }),
  };
  const generation = await generate(model.service, generateBody(model, context, tail, sampling), signal);
  const { text, isCutOff } = generation;
  // A schema leaves no room for reasoning, so with one a `</think>` can only be a quotation.
  const summary = withoutEndMarkers(isFields(schema) ? text : text.replace(/^[^]*?<\/think>/, ''));
  return summary && !isCutOff ? { summary, generation } : undefined;
}
