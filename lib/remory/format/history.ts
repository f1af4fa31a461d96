import type { Fields } from '../../system/fields.ts';
import { TokenMemo } from './memo.ts';
import type { RenderChat } from './template.ts';
import type { Vocabulary } from './vocabulary.ts';

const MEMO_TOKENS = 4_000_000;

/** Chat templates require a user's message. Parts of a prompt are rendered with this one, which is then cut out. */
export const QUESTION = { role: 'user', content: '?' };
const LEAD = [{ role: 'system', content: '.' }, QUESTION];

const ANSWER = { role: 'assistant', content: 'a', reasoning_content: 'r' };
const CALL = { ...ANSWER, tool_calls: [{ id: 'c', type: 'function', function: { name: 'f', arguments: { k: 1 } } }] };
const OUTPUT = { role: 'tool', tool_call_id: 'c', content: 'o' };
const THOUGHTLESS = { ...ANSWER, reasoning_content: '' };
/** Each kind of turn, before and after the last question. */
const SAMPLE = [CALL, OUTPUT, QUESTION, QUESTION, ANSWER, QUESTION, CALL, OUTPUT, THOUGHTLESS, QUESTION, ANSWER];

/** Renders messages as they stand in the middle of a conversation. */
export function cuttingLead(render: RenderChat): RenderChat {
  let lead = render(LEAD);
  return (messages, variables) => {
    const whole = render([...LEAD, ...messages], variables);
    // Some templates print the date.
    if (!whole.startsWith(lead)) lead = render(LEAD);
    if (!whole.startsWith(lead)) throw new Error('later turns change how the conversation begins.');
    return whole.slice(lead.length);
  };
}

/**
 * Renders each turn once and remembers it, which also keeps GLM's template from taking quadratic time. A template that
 * rewrites earlier turns, as Qwen3's drops their reasoning, has to see the whole history every time.
 */
export function historyEncoder(render: RenderChat, vocabulary: Vocabulary): (messages: Fields[]) => number[] {
  const apart = turnsOf(SAMPLE).map((turn) => render(turn));
  if (apart.join('') !== render(SAMPLE) || !apart.every((turn) => vocabulary.startsWithControl(turn))) {
    return (messages) => vocabulary.encodePrompt(render(messages));
  }
  const memo = new TokenMemo(MEMO_TOKENS);
  return (messages) => {
    const ids: number[] = [];
    for (const turn of turnsOf(messages)) {
      for (const id of memo.get(JSON.stringify(turn), () => vocabulary.encodePrompt(render(turn)))) ids.push(id);
    }
    return ids;
  };
}

/** Outputs stay with the message that made the calls. */
function turnsOf(messages: Fields[]): Fields[][] {
  const turns: Fields[][] = [];
  for (const message of messages) {
    if (message.role === 'tool' && turns.length > 0) turns.at(-1)?.push(message);
    else turns.push([message]);
  }
  return turns;
}
