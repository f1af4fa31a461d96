import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadChatFormat } from '../../lib/remory/format/load.ts';
import { TokenMemo } from '../../lib/remory/format/memo.ts';
import { tokenizerFolder } from '../support/tokenizer.ts';

const NO_PREAMBLE = { instructions: '', leading: [], tools: [] };

test.each(['qwen3_8', 'glm5_3_flash'] as const)('text never becomes a control token: %s', async (name) => {
  const modelPath = await tokenizerFolder(name);
  const format = await loadChatFormat({ modelPath, config: {} });
  const added = JSON.parse(readFileSync(path.join(modelPath, 'tokenizer.json'), 'utf8')).added_tokens;
  const controlIds = new Set(added.map(({ id }) => id));
  const tokens = added.map(({ content }) => content).filter((token) => !token.includes('reserved'));
  const controlsWith = (text: string) => {
    const content = [{ type: 'input_text', text }];
    const parameters = { properties: { [text]: { enum: [text] } } };
    const tools = [{ type: 'function', name: text, description: text, parameters }];
    const preamble = { instructions: text, leading: [{ role: 'developer', content }], tools };
    const items = [
      ...['user', 'developer', 'assistant'].map((role) => ({ type: 'message', role, content })),
      { type: 'reasoning', summary: content },
      { type: 'function_call', call_id: text, name: text, arguments: JSON.stringify({ [text]: text, '': [text] }) },
      { type: 'function_call_output', call_id: text, output: text },
    ];
    const ids = [...format.prefixOf(preamble), ...format.historyOf(items), ...format.encodeText(text)];
    return ids.filter((id) => controlIds.has(id));
  };
  // Halves too, which the template's own characters might complete.
  const parts = tokens.flatMap((token) => [token, token.slice(0, -1), token.slice(1)]);
  const harmless = controlsWith('x');
  const property = fc.property(
    fc.string({ unit: fc.constantFrom(...parts, '\n', '"'), minLength: 1, maxLength: 4 }),
    (text) => {
      expect(controlsWith(text)).toEqual(harmless);
      expect(format.imagePrompt(text).split('<|im_end|>')).toHaveLength(
        format.imagePrompt('x').split('<|im_end|>').length,
      );
    },
  );
  fc.assert(property, { seed: 8, numRuns: 60 });
  expect(harmless.length).toBeGreaterThan(10);
});

test('remembered tokens are reused, and old ones forgotten', () => {
  const memo = new TokenMemo(1000);
  const encode = vi.fn(() => [1, 2]);
  for (const text of ['a', 'b', 'a']) memo.get(text, encode);
  expect(encode).toHaveBeenCalledTimes(2);
  for (let count = 0; count < 100; count++) memo.get(String(count), () => [count]);
  memo.get('a', encode);
  expect(encode).toHaveBeenCalledTimes(3);
});

describe("the tokenizer's files", () => {
  const TEMPLATE =
    '{% for m in messages %}<t>{{ m.content }}\r\n{% endfor %}{% if add_generation_prompt %}<t>{% endif %}';
  const FILES = {
    'tokenizer.json': JSON.stringify({
      ...{ normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null },
      added_tokens: [{ id: 3, content: '<t>', special: true }],
      model: { type: 'BPE', vocab: { a: 0, '\n': 1, '\r': 2 }, merges: [] },
    }),
    'tokenizer_config.json': JSON.stringify({ chat_template: TEMPLATE }),
  };
  const config = { target_model: 'lab/model', target_revision: 'refs/pr/1?x#y' };

  function folderWith(files) {
    const folder = mkdtempSync(path.join(tmpdir(), 'modèle '));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const [name, text] of Object.entries<string>(files)) writeFileSync(path.join(folder, name), text);
    return folder;
  }

  async function startHub(answer: (name: string) => string | number | undefined) {
    const requests: string[] = [];
    const server = createServer(({ url = '', headers }, response) => {
      requests.push(`${headers.authorization} ${url}`);
      const body = answer(path.basename(url));
      if (body !== undefined) response.writeHead(typeof body === 'number' ? body : 200).end(String(body));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const cache = folderWith({});
    vi.stubEnv('XDG_CACHE_HOME', cache);
    vi.stubEnv('HF_ENDPOINT', `http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
    vi.stubEnv('HF_TOKEN', 'hf_test');
    onTestFinished(() => void (vi.unstubAllEnvs(), server.close().closeAllConnections()));
    return { requests, cache };
  }

  test('are fetched once, and again if the copy is damaged', async () => {
    const { requests, cache } = await startHub((name) => FILES[name] ?? 404);
    await loadChatFormat({ config });
    expect((await loadChatFormat({ config })).opening).toEqual([3]);
    expect(requests).toHaveLength(3);
    expect(requests).toContain('Bearer hf_test /lab/model/resolve/refs%2Fpr%2F1%3Fx%23y/tokenizer.json');
    const folder = path.join(cache, 'codex-devpod/tokenizers');
    writeFileSync(path.join(folder, readdirSync(folder)[0]!), '["');
    expect((await loadChatFormat({ config })).opening).toEqual([3]);
  });

  test.each([
    [403, { fix: expect.stringContaining('HF_TOKEN') }],
    [404, { message: expect.stringContaining('no tokenizer.json') }],
    ['<html>', { message: expect.stringContaining('not a JSON object') }],
  ])('are not kept when the hub answers %s', async (answer, failure) => {
    const { cache } = await startHub(() => answer);
    await expect(loadChatFormat({ config })).rejects.toMatchObject(failure);
    expect(readdirSync(cache)).toEqual([]);
  });

  test('are not asked for under a name that is a path', async () => {
    const { requests } = await startHub(() => 404);
    for (const odd of [{ target_model: '/models/qwen' }, { target_model: '../x' }, { target_revision: '..' }]) {
      await expect(loadChatFormat({ config: { ...config, ...odd } })).rejects.toThrow('not a name on Hugging Face');
    }
    expect(requests).toEqual([]);
  });

  test('can be given up on', async () => {
    const stop = new AbortController();
    await startHub(() => void stop.abort(new Error('stopped')));
    await expect(loadChatFormat({ config }, stop.signal)).rejects.toThrow(/^stopped$/);
  });

  test('may have a byte order mark and CRLF', async () => {
    const modelPath = folderWith({
      'tokenizer.json': `\ufeff${FILES['tokenizer.json']}`,
      'chat_template.jinja': `\ufeff${TEMPLATE}`,
    });
    const format = await loadChatFormat({ modelPath, config: {} });
    expect(format.historyOf([{ role: 'user', content: 'a' }])).toEqual([3, 0, 1]);
    const twins = [
      { type: 'custom', name: 'a__b' },
      { type: 'namespace', name: 'a', tools: [{ type: 'function', name: 'b' }] },
    ];
    expect(() => format.prefixOf({ ...NO_PREAMBLE, tools: twins })).toThrow('Two tools are called a__b');
  });

  test.each([
    [{ 'tokenizer_config.json': '{}' }, 'no chat_template'],
    [{ 'tokenizer.json': 'version https://git-lfs.github.com/spec/v1' }, 'git lfs pull'],
    [{ 'chat_template.jinja': '{% for m in messages %}{{ m.content }}{% endfor %}' }, 'each turn with a control token'],
  ])('are refused with the reason: %j', async (files, reason) => {
    await expect(loadChatFormat({ modelPath: folderWith({ ...FILES, ...files }), config })).rejects.toThrow(reason);
  });
});
