import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Reader } from '../../lib/remory/format/reader.ts';
import { toolsOf } from '../../lib/remory/format/tools.ts';

const SEEDED = { seed: 8, numRuns: 200 };
const parameters = {
  type: 'object',
  properties: {
    cmd: { type: 'string' },
    count: { type: 'integer' },
    tty: { type: 'boolean' },
    note: { type: ['string', 'null'] },
    size: { anyOf: [{ type: 'number' }, { enum: ['auto'] }] },
    list: { $ref: '#/$defs/list' },
    free: {},
  },
  required: ['cmd'],
  additionalProperties: false,
  $defs: { list: { type: 'array', items: { type: 'string' } } },
};
const spawn = {
  type: 'function',
  name: 'spawn_agent',
  parameters: { type: 'object', properties: { fork_context: { type: 'boolean' } } },
};
const TOOLS = toolsOf([
  { type: 'function', name: 'run', parameters },
  { type: 'custom', name: 'patch' },
  { type: 'namespace', name: 'multi_agent_v1', tools: [spawn] },
  { type: 'web_search' },
]);

const bare = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const pairs = (values, write) =>
  Object.entries(values)
    .map(([key, value]) => write(key, bare(value)))
    .join('');
const qwen = (name, values) =>
  `<tool_call>\n<function=${name}>\n${pairs(values, (key, text) => `<parameter=${key}>\n${text}\n</parameter>\n`)}</function>\n</tool_call>`;
const glm = (name, values) =>
  `<tool_call>${name}${pairs(values, (key, text) => `<arg_key>${key}</arg_key><arg_value>${text}</arg_value>`)}</tool_call>`;
const json = (name, values) => `<tool_call>\n${JSON.stringify({ name, arguments: values })}\n</tool_call>`;

function read(pieces: string[], isThinking = false) {
  const deltas = [];
  const reader = new Reader(TOOLS, isThinking, (delta) => deltas.push(delta));
  for (const piece of pieces) reader.push(piece);
  const { items, fault } = reader.end();
  const said = (kind) => deltas.map((delta) => (delta.kind === kind ? delta.text : '')).join('');
  return { items, fault, reasoning: said('reasoning'), text: said('text') };
}

test('reasoning and text stream at once, without their markers', () => {
  const deltas = [];
  const reader = new Reader(TOOLS, true, (delta) => deltas.push(delta));
  const push = (piece) => {
    reader.push(piece);
    return deltas.splice(0);
  };
  expect(push('Hm\n</thi')).toEqual([{ kind: 'reasoning', text: 'Hm' }]);
  expect(push('nk>\n\nHi<|im_')).toEqual([{ kind: 'text', text: 'Hi' }]);
  expect(push('end|>\n')).toEqual([]);
  expect(reader.end()).toEqual({
    items: [
      { type: 'reasoning', summary: [{ type: 'summary_text', text: 'Hm' }] },
      { type: 'message', role: 'assistant', phase: 'final_answer', content: [{ type: 'output_text', text: 'Hi' }] },
    ],
  });
});

test('an answer may speak of the markers', () => {
  const text = 'A `<tool_call>` follows </think>, and <|im_end|> ends it.';
  expect(read([`<think>${qwen('run', {})}</think>${text}<|im_end|>`])).toMatchObject({ text, fault: undefined });
});

test('calls get their own names back, and text after them is kept', () => {
  const output = `Now${glm('patch', { input: ' x\n' })}\n${qwen('multi_agent_v1__spawn_agent', {})} Soon<|observation|>`;
  expect(read([output]).items).toMatchObject([
    { phase: 'commentary', content: [{ text: 'Now\n\nSoon' }] },
    { type: 'custom_tool_call', name: 'patch', input: ' x\n' },
    { type: 'function_call', namespace: 'multi_agent_v1', name: 'spawn_agent', arguments: '{}' },
  ]);
});

test.each([qwen, glm, json])('arguments keep their exact text and type: %o', (write) => {
  const parts = [
    '\n',
    ' ',
    '\r\n',
    '1',
    'true',
    'null',
    '"',
    '\\',
    '{}',
    'é🙂',
    '</parameter>',
    '</arg_value>x',
    '</tool_call>',
    '<|im_end|>',
  ];
  const values = fc.record(
    {
      cmd: fc.string({ unit: fc.constantFrom(...parts), maxLength: 6 }),
      count: fc.integer(),
      tty: fc.boolean(),
      note: fc.constantFrom(null, '12', '"quoted"'),
      size: fc.constantFrom('auto', 0.5),
      list: fc.array(fc.string()),
      free: fc.constantFrom('text', 3, { a: [null] }),
    },
    { requiredKeys: ['cmd'] },
  );
  const property = fc.property(values, (given) => {
    const { items, fault } = read([write('run', given)]);
    expect(fault).toBeUndefined();
    expect(JSON.parse(items[0].arguments)).toEqual(given);
  });
  fc.assert(property, SEEDED);
});

test('large integers keep every digit', () => {
  const count = '12345678901234567890';
  const outputs = [qwen('run', { cmd: '', count }), json('run', { cmd: '', count: 7 }).replace('7', count)];
  for (const output of outputs) expect(read([output]).items[0].arguments).toBe(`{"cmd":"","count":${count}}`);
});

test.each([
  ['<think>never done', 'not closed with </think>'],
  ['<think>so</think><|im_end|>', 'neither an answer nor a tool call'],
  [qwen('run', { cmd: 'ls' }) + qwen('web_search', {}), 'no tool web_search. The tools are: run, patch,'],
  [qwen('run', { cmd: 'ls' }).slice(0, -5), 'unfinished'],
  [qwen('run', { cmd: 'ls', tty: true }).replace('</parameter>\n', ''), 'cmd is not closed'],
  [glm('run', { cmd: 'a', tty: true }).replace('tty', 'cmd'), 'gives cmd twice'],
  [json('run', { cmd: 'ls' }).replace('}}', '}'), 'not valid JSON'],
  [json('run', { cmd: 'ls' }).slice(0, -20), 'unfinished'],
  [json('run', [1]), 'not a JSON object'],
  [qwen('run', { cmd: '', list: '['.repeat(50_000) + ']'.repeat(50_000) }), 'list: '],
  [glm('run', {}), 'cmd: '],
  [glm('run', { cmd: '', count: 1.5 }), 'count: '],
  [glm('run', { cmd: '', other: 1 }), 'other'],
  [qwen('multi_agent_v1__spawn_agent', { fork_context: true }), 'fork_context: '],
  ['<tool_call></tool_call>', 'name of a tool'],
])('broken output %# is a fault, and no call is made', (output, reason) => {
  const { items, fault } = read([output]);
  expect(fault).toContain(reason);
  expect(items.filter(({ type }) => type.endsWith('_call'))).toEqual([]);
});

test('the result is the same however the output is cut', () => {
  const calls = [qwen, glm, json].map((write) => write('run', { cmd: ' a\n' }));
  const parts = [
    '<think>',
    '</think>',
    '<tool_call>',
    '<|im_end|>',
    '[eop]',
    '<',
    '[',
    '`',
    '\n',
    ' ',
    'a',
    '🙂',
    ...calls,
  ];
  const output = fc.string({ unit: fc.constantFrom(...parts), maxLength: 10 });
  const property = fc.property(output, fc.infiniteStream(fc.nat(9)), fc.boolean(), (text, sizes, isThinking) => {
    const pieces: string[] = [];
    for (let at = 0; at < text.length;) pieces.push(text.slice(at, (at += sizes.next().value + 1)));
    const result = read(pieces, isThinking);
    expect(result).toEqual(read([text], isThinking));
    expect(result.reasoning).toBe(result.items.find((item) => item.summary)?.summary[0].text ?? '');
    expect(result.text).toBe(result.items.find((item) => item.content)?.content[0].text ?? '');
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
