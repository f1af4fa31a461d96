import { Template } from '@huggingface/jinja';
import { type Fields, fieldsOf, isFields, objectsOf } from '../../system/fields.ts';
import type { TokenizerFiles } from './files.ts';
import { str, strip } from './python.ts';

export type RenderChat = (messages: Fields[], variables?: Fields) => string;

/** The model's chat template, with the variables that `transformers` gives it. */
export function compileChatTemplate({ template: source, settings }: TokenizerFiles): RenderChat {
  const template = new Template(source.replaceAll(/\r\n?/g, '\n'));
  followPython(template.parsed);
  const tokens = Object.entries(settings)
    .filter(([name, token]) => name.endsWith('_token') && (typeof token === 'string' || isFields(token)))
    .map(([name, token]): [string, unknown] => [name, isFields(token) ? token.content : token]);
  const defaults = {
    ...Object.fromEntries(tokens),
    python_strip: strip,
    python_str: str,
    tools: null,
    add_generation_prompt: false,
    enable_thinking: true,
    preserve_thinking: true,
  };
  return (messages, variables) => template.render({ ...defaults, ...variables, messages });
}

/**
 * Rewrites what the library gets wrong: it ignores the argument of `strip`, cannot print a dictionary, and refuses
 * `unique(case_sensitive=true)`, though that is how its plain `unique` works.
 */
function followPython(node: unknown): void {
  if (typeof node !== 'object' || node === null) return;
  for (const child of node instanceof Map ? [...node].flat() : Object.values(node)) followPython(child);
  const { type, callee, args, operand, filter } = fieldsOf(node);
  const call = (name: string, ...values: unknown[]): void =>
    void Object.assign(node, { type: 'CallExpression', callee: { type: 'Identifier', value: name }, args: values });
  const literal = (value: string): Fields => ({ type: 'StringLiteral', value });
  const { object, property } = fieldsOf(callee);
  const method = String(fieldsOf(property).value);
  const filterName = type === 'FilterExpression' && fieldsOf(filter).value;
  if (type === 'CallExpression' && /^[lr]?strip$/.test(method)) {
    call('python_strip', literal(method), object, ...objectsOf(args));
  } else if (filterName === 'trim') {
    call('python_strip', literal('strip'), operand);
  } else if (filterName === 'string') {
    call('python_str', operand);
  } else if (fieldsOf(fieldsOf(filter).callee).value === 'unique' && isCaseSensitive(fieldsOf(filter))) {
    Object.assign(node, { filter: fieldsOf(filter).callee });
  }
}

function isCaseSensitive({ args }: Fields): boolean {
  const [first, ...others] = objectsOf(args);
  const isTrue = /^true$/i.test(String(fieldsOf(first?.value).value));
  return others.length === 0 && fieldsOf(first?.key).value === 'case_sensitive' && isTrue;
}
