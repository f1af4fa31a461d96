import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import type { Actor } from './actor.ts';
import type { Answer } from './chat-format.ts';
import { type Context, promptOf } from './context.ts';
import { issuesOf } from './format/calls.ts';
import { type Generation, generate } from './generate.ts';
import { isCall, messageFrom, textOf } from './items.ts';
import type { Reply } from './reply.ts';

const ATTEMPTS = 3;
const MOST_ANSWER_TOKENS = 16_384;
/** Qwen's advice for its thinking mode. The reader needs to see every tag. */
const SAMPLING = { temperature: 0.6, top_p: 0.95, top_k: 20, skip_special_tokens: false };

/** Streams the model's turn. Output that cannot be used goes back to the model with the reason, and none of its calls run. */
export async function answer(
  actor: Actor,
  context: Context,
  answerSchema: unknown,
  reply: Reply,
  signal: AbortSignal,
): Promise<Generation> {
  const items = [...context.items];
  // Constrained decoding would rule out reasoning and calls, so the schema is asked for in words.
  if (answerSchema) {
    items.push(
      messageFrom(
        'developer',
        `Give your final answer as bare JSON that fits this schema:\n${JSON.stringify(answerSchema)}`,
      ),
    );
  }
  for (let attempt = 1; ; attempt++) {
    const { generation, said } = await generateTurn(actor, { ...context, items }, reply, signal);
    const calls = said.items.filter(isCall);
    const fault = said.fault ?? (calls.length > 0 ? undefined : faultOfFinal(said.items, answerSchema));
    reply.endText(fault || calls.length > 0 ? 'commentary' : 'final_answer');
    if (!fault) {
      if (generation.isCutOff) actor.warn(`An answer was cut off after ${generation.outputTokens} tokens.`);
      for (const call of calls) reply.add(call);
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
  actor: Actor,
  context: Context,
  reply: Reply,
  signal: AbortSignal,
): Promise<{ generation: Generation; said: Answer }> {
  const { format, info, service } = actor;
  const tail = format.historyOf(context.preamble, context.items).concat(format.opening);
  const most = Math.min(MOST_ANSWER_TOKENS, Math.floor(info.context_limit / 4));
  const prompt = promptOf(actor, context, tail, { ...SAMPLING, max_new_tokens: most });
  const reader = format.readerFor(context.preamble);
  const generation = await generate(service, prompt, signal, (piece) => {
    for (const delta of reader.push(piece)) reply.stream(delta);
  });
  const { deltas, answer: said } = reader.end();
  for (const delta of deltas) reply.stream(delta);
  return { generation, said };
}

function faultOfFinal(items: Fields[], answerSchema: unknown): string | undefined {
  const message = items.find(({ type }) => type === 'message');
  if (!message) return 'It had neither an answer nor a call.';
  if (!answerSchema) return undefined;
  try {
    const issues = issuesOf(JSON.parse(textOf(message)), fieldsOf(answerSchema));
    return issues ? `The answer does not fit the schema. ${issues}.` : undefined;
  } catch {
    return 'The answer must be JSON and nothing else.';
  }
}
