import { parseTree } from 'jsonc-parser';
import { fieldsOf } from '../../system/fields.ts';
import { parseJson } from './json.ts';

/** A call as the model wrote it: with one JSON object, or with bare texts whose types only the schema tells. */
export type WrittenCall = { name: string } & ({ json: string } | { texts: Map<string, string> });

/** A mistake of the model's. The message is addressed to it. */
export class OutputFault extends Error {}

export const CALL_START = '<tool_call>';
const CALL_END = '</tool_call>';

/** A value ends only where the format goes on, so it may itself contain a closing tag. */
const QWEN = {
  name: /\s*<function=([^<>\n]+)>/y,
  key: /\s*<parameter=([^<>\n]+)>\n?/y,
  valueEnd: /\n?<\/parameter>(?=\s*(?:<parameter=|<\/function>\s*<\/tool_call>))/g,
  end: /\s*<\/function>\s*<\/tool_call>/y,
};
const GLM = {
  name: /\s*([^\s<>{]+)/y,
  key: /\s*<arg_key>([^<>\n]+)<\/arg_key>\s*<arg_value>/y,
  valueEnd: /<\/arg_value>(?=\s*(?:<arg_key>|<\/tool_call>))/g,
  end: /\s*<\/tool_call>/y,
};

/** Reads the block whose inside begins at `start`. */
export function readCall(output: string, start: number): { call: WrittenCall; end: number } {
  let at = start;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(output);
    if (match) at = pattern.lastIndex;
    return match;
  };
  if (take(/\s*(?=\{)/y)) return readJsonCall(output, at);

  for (const syntax of [QWEN, GLM]) {
    const name = take(syntax.name)?.[1]?.trim();
    if (name === undefined) continue;
    const texts = new Map<string, string>();
    while (!take(syntax.end)) {
      const key = take(syntax.key)?.[1]?.trim();
      const valueStart = at;
      const valueEnd = take(syntax.valueEnd)?.index;
      if (key === undefined || valueEnd === undefined) {
        throw new OutputFault(`The call of ${name} is unfinished or has a misplaced tag.`);
      }
      if (texts.has(key)) throw new OutputFault(`The call of ${name} gives ${key} twice.`);
      texts.set(key, output.slice(valueStart, valueEnd));
    }
    return { call: { name, texts }, end: at };
  }
  throw new OutputFault('A tool call does not begin with the name of a tool.');
}

function readJsonCall(output: string, start: number): { call: WrittenCall; end: number } {
  let end = start;
  for (let isQuoted = false; isQuoted || !output.startsWith(CALL_END, end); end++) {
    if (end >= output.length) throw new OutputFault('A tool call is unfinished.');
    if (output[end] === '"') isQuoted = !isQuoted;
    else if (output[end] === '\\') end++;
  }
  const source = output.slice(start, end);
  const { name, arguments: given } = fieldsOf(parseJson(source));
  if (typeof name !== 'string') throw new OutputFault('A tool call is not valid JSON with "name" and "arguments".');
  // The arguments are kept as the model wrote them, so that large numbers keep every digit.
  const members = parseTree(source)?.children?.map(({ children = [] }) => children);
  const node = members?.findLast(([key]) => key?.value === 'arguments')?.[1];
  const written = node ? source.slice(node.offset, node.offset + node.length) : '{}';
  return { call: { name, json: typeof given === 'string' ? given : written }, end: end + CALL_END.length };
}
