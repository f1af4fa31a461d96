import { isCall } from '../providers/items.ts';
import type { ResponseWriter } from '../providers/response-writer.ts';
import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { type Context, generateBody } from './context.ts';
import { issuesOf } from './format/calls.ts';
import type { ModelOutput } from './format/reader.ts';
import { type Generation, generate } from './generate.ts';
import { itemText, messageFrom } from './items.ts';
import type { RemoryModel } from './model.ts';

const ATTEMPTS = 3;
const MOST_ANSWER_TOKENS = 16_384;
/** Qwen's advice for its thinking mode. The reader needs to see every tag. */
const SAMPLING = { temperature: 0.6, top_p: 0.95, top_k: 20, skip_special_tokens: false };

/** Streams the model's turn. Unusable output goes back to the model with the reason, and none of its calls run. */
export async function streamAnswer(
  model: RemoryModel,
  context: Context,
  answerSchema: unknown,
  writer: ResponseWriter,
  signal: AbortSignal,
): Promise<Generation> {
  const items = [...context.items];
  // Constrained decoding would rule out reasoning and calls, so the schema is asked for in words.
  if (answerSchema) {
    const text = `Give your final answer as bare JSON that fits this schema:\n${JSON.stringify(answerSchema)}`;
    items.push(messageFrom('developer', text));
  }
  for (let attempt = 1; ; attempt++) {
    const { generation, said } = await generateTurn(model, { ...context, items }, writer, signal);
    const calls = said.items.filter(isCall);
    const fault = said.fault ?? (calls.length > 0 ? undefined : faultOfFinal(said.items, answerSchema));
    writer.endText(fault || calls.length > 0 ? 'commentary' : 'final_answer');
    if (!fault) {
      if (generation.isCutOff) model.warn(`An answer was cut off after ${generation.outputTokens} tokens.`);
      for (const call of calls) writer.add(call);
      return generation;
    }
    if (attempt === ATTEMPTS) {
      throw new Failure('remory-output', `The model's output could not be used, ${ATTEMPTS} times in a row: ${fault}`, {
        fix: 'Send the message again, or ask for a smaller step.',
      });
    }
    // Output that ran to the limit would only fill the context, and lead the model the same way again.
    if (!generation.isCutOff) items.push(...said.items.filter((item) => !isCall(item)));
    const advice = generation.isCutOff ? 'It was too long: think less and take a smaller step.' : 'Write it again.';
    items.push(messageFrom('developer', `Your last output could not be used, and no tool was run. ${fault} ${advice}`));
  }
}

async function generateTurn(
  model: RemoryModel,
  context: Context,
  writer: ResponseWriter,
  signal: AbortSignal,
): Promise<{ generation: Generation; said: ModelOutput }> {
  const { format, info, service } = model;
  const tail = format.historyOf(context.items).concat(format.opening);
  const most = Math.min(MOST_ANSWER_TOKENS, Math.floor(info.context_limit / 4));
  const prompt = generateBody(model, context, tail, { ...SAMPLING, max_new_tokens: most });
  const reader = format.readerFor(context.preamble, (delta) => writer.stream(delta));
  const generation = await generate(service, prompt, signal, (piece) => reader.push(piece));
  return { generation, said: reader.end() };
}

function faultOfFinal(items: Fields[], answerSchema: unknown): string | undefined {
  const message = items.find(({ type }) => type === 'message');
  if (!message || !answerSchema) return undefined;
  try {
    const issues = issuesOf(JSON.parse(itemText(message)), fieldsOf(answerSchema));
    return issues ? `The answer does not fit the schema. ${issues}.` : undefined;
  } catch {
    return 'The answer must be JSON and nothing else.';
  }
}
