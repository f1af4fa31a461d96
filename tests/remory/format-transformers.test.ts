import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadChatFormat } from '../../lib/remory/format/load.ts';
import { tokenizerFolder } from '../support/tokenizer.ts';

const TRANSFORMERS = '/usr/local/lib/transformers';
const TEMPLATES = ['smollm3', 'qwen3_8', 'qwen3', 'glm5_3_flash'] as const;

// Arguments reach Python as the text that the model wrote, so that it alone decides how 1.0 is printed.
const REFERENCE = `
import json, sys
from transformers import PreTrainedTokenizerFast
folders, chats = json.load(sys.stdin)
for chat in chats:
    for message in chat['messages']:
        for call in message.get('tool_calls', []):
            call['function']['arguments'] = json.loads(call['function']['arguments'])
tokenizers = map(PreTrainedTokenizerFast.from_pretrained, folders)
print(json.dumps([[tokenizer.apply_chat_template(chat['messages'], tools=chat.get('tools'), return_dict=False,
    add_generation_prompt=True, enable_thinking=True, preserve_thinking=True) for chat in chats] for tokenizer in tokenizers]))
`;

const TEXTS = [
  'Où est le café ? cafe\u0301, Straße, İstanbul',
  '👩‍👩‍👧 🇯🇵 日本語のテキスト、한국어, 中文 ½ ٣',
  '\n  if (a < b[0]) {\r\n\treturn "it\'s \\\\ 1234567";\n}  \n\n',
  "\ufeffI'LL DON'T x\u00a0y\u2028 a \ufeff b \u0085 c\u001f\u0085",
];
const ARGUMENTS = `{"whole":1.0,"small":1e-7,"tiny":0.00001,"large":1e16,"pi":3.140,"id":12345678901234567890,"zero":-0.0,
  "nested":{"b":[1,2.0,{"é":null}],"2":true,"1":"🙂 <a> \\"q\\"\\n","__proto__":{}},"text":" 日本\\n","none":[],"no":false}`;
const PARAMETERS = {
  type: 'object',
  properties: { pi: { type: 'number', minimum: 1e-7, default: 0.5 }, no: { enum: [false, null] } },
};
const DESCRIPTION = 'Misst "Größe" <cm>, isn\'t\u00a0it?\n📏';

const message = (role, text) => ({ type: 'message', role, content: [{ type: 'input_text', text }] });
const thought = (text) => ({ type: 'reasoning', summary: [{ type: 'summary_text', text }] });
const call = (id, name, text) => ({ id, type: 'function', function: { name, arguments: text } });
const shown = (name, description, parameters) => ({ type: 'function', function: { name, description, parameters } });

/** Each conversation twice: as Codex sends it, and as the chat that it should become. */
const CASES = TEXTS.flatMap((text) => [
  {
    preamble: { instructions: 'Be brief.', leading: [message('developer', text)], tools: [] },
    items: [message('user', text)],
    chat: {
      messages: [
        { role: 'system', content: `Be brief.\n\n${text}` },
        { role: 'user', content: text },
      ],
    },
  },
  {
    preamble: {
      instructions: '',
      leading: [message('developer', 'Help.')],
      tools: [
        { type: 'web_search' },
        {
          type: 'namespace',
          name: 'lab',
          tools: [{ type: 'function', name: 'size', description: DESCRIPTION, parameters: PARAMETERS }],
        },
        { type: 'custom', name: 'patch', description: text },
      ],
    },
    items: [
      message('user', text),
      thought(text),
      message('assistant', text),
      { type: 'function_call', call_id: 'a', namespace: 'lab', name: 'size', arguments: ARGUMENTS },
      { type: 'custom_tool_call', call_id: 'b', name: 'patch', input: text },
      { type: 'custom_tool_call_output', call_id: 'b', output: [{ type: 'input_text', text }] },
      { type: 'function_call_output', call_id: 'a', output: '3 cm' },
      message('assistant', 'Done.'),
      message('developer', 'Careful.'),
      message('user', 'Again'),
      thought(text),
      { type: 'function_call', call_id: 'c', namespace: 'lab', name: 'size', arguments: '' },
      { type: 'function_call_output', call_id: 'c', output: '' },
    ],
    chat: {
      tools: [
        shown('lab__size', DESCRIPTION, PARAMETERS),
        shown('patch', text, {
          type: 'object',
          properties: { input: { type: 'string' } },
          required: ['input'],
          additionalProperties: false,
        }),
      ],
      messages: [
        { role: 'system', content: 'Help.' },
        { role: 'user', content: text },
        {
          role: 'assistant',
          content: text,
          reasoning_content: text,
          tool_calls: [call('a', 'lab__size', ARGUMENTS), call('b', 'patch', JSON.stringify({ input: text }))],
        },
        { role: 'tool', tool_call_id: 'a', content: '3 cm' },
        { role: 'tool', tool_call_id: 'b', content: text },
        { role: 'assistant', content: 'Done.', reasoning_content: '' },
        { role: 'user', content: '[developer message]\nCareful.' },
        { role: 'user', content: 'Again' },
        { role: 'assistant', content: '', reasoning_content: text, tool_calls: [call('c', 'lab__size', '{}')] },
        { role: 'tool', tool_call_id: 'c', content: '' },
      ],
    },
  },
]);

test.runIf(existsSync(TRANSFORMERS) || process.env.CI)(
  'token ids are those of transformers (needs .ci/tools and a download)',
  async () => {
    const folders = await Promise.all(TEMPLATES.map((name) => tokenizerFolder(name)));
    const input = JSON.stringify([folders, CASES.map(({ chat }) => chat)]);
    const env = { ...process.env, PYTHONPATH: TRANSFORMERS };
    const expected = JSON.parse(execFileSync('python3', ['-c', REFERENCE], { input, env, stdio: 'pipe' }).toString());
    for (const [model, modelPath] of folders.entries()) {
      const format = await loadChatFormat({ modelPath, config: {} });
      const ids = CASES.map(({ preamble, items }) => [
        ...format.prefixOf(preamble),
        ...format.historyOf(items),
        ...format.opening,
      ]);
      expect(ids, TEMPLATES[model]).toEqual(expected[model]);
    }
  },
);
