import { contentText, isCall, isInstruction } from '../../providers/items.ts';
import { flatName } from '../../providers/plain-tools.ts';
import { type Fields, isFields } from '../../system/fields.ts';
import type { Preamble } from '../chat-format.ts';
import { parseJson } from './json.ts';
import type { Shield } from './shield.ts';

type Turn = { role: string; content: string; reasoning_content?: string; tool_calls?: Fields[]; tool_call_id?: string };

const NO_OUTPUT = 'The call gave no output.';

export function systemMessageOf({ instructions, leading }: Preamble, shield: Shield): Fields {
  const texts = [instructions, ...leading.map(({ content }) => contentText(content))];
  return { role: 'system', content: shield.text(paragraphs(texts)) };
}

/** Responses items as chat messages. Outputs follow in the order of their calls: Qwen matches them by position. */
export function messagesOf(items: Fields[], shield: Shield): Fields[] {
  const turns: Turn[] = [];
  const awaited = new Map<unknown, Turn>();
  const shielded = (content: unknown): string => shield.text(contentText(content));
  let open: Turn | undefined;
  const assistant = (): Turn => {
    if (!open) turns.push((open = { role: 'assistant', content: '', reasoning_content: '' }));
    return open;
  };

  for (const item of items) {
    const { type = 'message', role, call_id: callId } = item;
    if (type === 'reasoning') {
      const thought = shielded(item.summary) || shielded(item.content);
      if (thought) assistant().reasoning_content = paragraphs([assistant().reasoning_content, thought]);
    } else if (type === 'message' && role === 'assistant') {
      assistant().content = paragraphs([assistant().content, shielded(item.content)]);
    } else if (isCall(item)) {
      const id = shielded(callId);
      const call = { name: shielded(flatName(item)), arguments: shield.json(argumentsOf(item)) };
      (assistant().tool_calls ??= []).push({ id, type: 'function', function: call });
      const output = { role: 'tool', tool_call_id: id, content: NO_OUTPUT };
      turns.push(output);
      awaited.set(callId, output);
    } else if (type === 'function_call_output' || type === 'custom_tool_call_output') {
      const [output, content] = [awaited.get(callId), shielded(item.output)];
      if (output) output.content = content;
      else turns.push({ role: 'tool', tool_call_id: shielded(callId), content });
      awaited.delete(callId);
      open = undefined;
    } else if (type === 'message' || type === 'agent_message') {
      // Templates allow one system message only.
      const label = isInstruction(item) ? `[${String(role)} message]\n` : '';
      turns.push({ role: 'user', content: shielded(label + contentText(item.content)) });
      open = undefined;
    }
  }
  return turns;
}

/** The text of a JSON object. Another model's broken arguments are shown as they were written. */
function argumentsOf({ type, input, arguments: written }: Fields): string {
  if (type === 'custom_tool_call') return JSON.stringify({ input: contentText(input) });
  const text = contentText(written).trim() || '{}';
  return isFields(parseJson(text)) ? text : JSON.stringify({ arguments: text });
}

function paragraphs(texts: (string | undefined)[]): string {
  return texts.reduce<string>((all, text = '') => (all && text ? `${all}\n\n${text}` : all + text), '');
}
