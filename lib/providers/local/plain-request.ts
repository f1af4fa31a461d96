import { type Fields, fieldsOf, objectsOf } from '../../system/fields.ts';
import { contentText, isInstruction, leadingInstructions } from '../items.ts';
import type { LocalChoice } from './choose.ts';

const LABEL = '[developer message]\n';

/**
 * Many chat templates drop the `developer` role, or fail on a system message that is not the first. So the leading
 * ones join `instructions`. A later one keeps its place, as a user's message, so that the server's cache stays valid.
 */
export function withOneInstruction(request: Fields): Fields {
  const items = objectsOf(request.input);
  const leading = leadingInstructions(items);
  const textOf = ({ content }: Fields): string => contentText(content, '\n\n');
  const asUser = (item: Fields): Fields => ({
    ...item,
    role: 'user',
    content: [{ type: 'input_text', text: LABEL + textOf(item) }],
  });
  return {
    ...request,
    instructions: [request.instructions, ...leading.map(textOf)].filter(Boolean).join('\n\n'),
    input: items.slice(leading.length).map((item) => (isInstruction(item) ? asUser(item) : item)),
  };
}

/** The user's `model_reasoning_effort` is meant for OpenAI's models. Ollama answers 400 to one that does not fit. */
export function withFittingEffort(request: Fields, { canThink, efforts }: LocalChoice): Fields {
  const { reasoning, ...rest } = request;
  if (canThink === false) return rest;
  const { effort } = fieldsOf(reasoning);
  if (typeof effort !== 'string' || !efforts || efforts.includes(effort)) return request;
  return { ...rest, reasoning: { ...fieldsOf(reasoning), effort: effort === 'minimal' ? 'low' : 'high' } };
}
