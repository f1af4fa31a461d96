import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'smol-toml';
import { addressesOf } from '../../lib/providers/local/address.ts';
import { chooseLocalModel } from '../../lib/providers/local/choose.ts';
import { serveResponses } from '../../lib/providers/responses-server.ts';
import { describeWithDocker } from '../support/docker.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { call, NOT_FOUND, say, serveOllama, TOOLS } from '../support/ollama.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { containerWorkspace } from '../support/turns.ts';

async function refusalOf(server, model) {
  const { message, fix } = await chooseLocalModel({ url: (await server).url, model }).catch((error) => error);
  return `${message} ${fix}`;
}

it('reads an address as people write it', () => {
  for (const given of ['box:1234', ' http://box:1234/ ', 'HTTP://Box:1234/v1/'])
    expect(addressesOf(given)).toEqual(['http://box:1234']);
  for (const given of ['0.0.0.0', ':11434', '[::]:11434']) {
    vi.stubEnv('OLLAMA_HOST', given);
    expect(addressesOf(undefined)).toEqual(['http://127.0.0.1:11434']);
  }
  vi.unstubAllEnvs();
  expect(() => addressesOf('http://me:secret@box')).toThrow(/^The model server's address is not/);
});

it("keeps a model's name text in Codex's settings", async () => {
  const property = fc.asyncProperty(fc.string({ unit: 'binary' }), async (model) => {
    const { configArgs, close } = await serveResponses({ id: 'x', entry: {}, settings: { model } });
    close();
    expect({ ...parse(configArgs.at(-1)) }).toEqual({ model });
  });
  await fc.assert(property, { seed: 8, examples: [['"\x7f\\']] });
});

it("names what keeps Ollama's model from working, and picks none in its cloud", async () => {
  const models = { 'chat:latest': ['completion'], 'coder:7b': TOOLS, 'big:cloud': TOOLS };
  const server = serveOllama({ models });
  expect(await chooseLocalModel({ url: (await server).url })).toMatchObject({
    model: 'coder:7b',
    contextTokens: 32768,
  });
  expect(await refusalOf(server, 'Chat')).toMatch(/^chat:latest does not support tools.*--model: coder:7b\.$/);
  expect(await refusalOf(server, 'other')).toMatch(/has no model other\. Run `ollama pull other`/);
  expect(await refusalOf(serveOllama({ models: { a: TOOLS, b: TOOLS } }))).toMatch(/several models.*a, b\.$/);
  expect(await refusalOf(serveOllama({ context: 4096 }))).toMatch(/context of 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
  expect(await refusalOf(serveOllama({ version: '0.12.0' }))).toMatch(/too old/);
});

it("reads LM Studio's and llama.cpp's accounts of their models, with a key if they want one", async () => {
  const instances = [{ config: { context_length: 20000 } }];
  const models = [
    { type: 'embedding', key: 'embedder' },
    { type: 'llm', key: 'a/chat', capabilities: { trained_for_tool_use: false }, loaded_instances: [] },
    { type: 'llm', key: 'a/coder', capabilities: { trained_for_tool_use: true }, loaded_instances: instances },
  ];
  const studio = await serveStandIn(({ path, headers }) => {
    if (headers.authorization !== 'Bearer key') return { status: 401, json: {} };
    return { json: path === '/api/v1/models' ? { models } : { error: 'Unexpected endpoint or method.' } };
  });
  expect(await refusalOf(studio)).toMatch(/wants a key\. Set OSS_API_KEY/);
  vi.stubEnv('OSS_API_KEY', 'key');
  expect(await chooseLocalModel({ url: studio.url })).toMatchObject({ model: 'a/coder', contextTokens: 20000 });
  vi.unstubAllEnvs();

  const llama = {
    '/v1/models': { json: { data: [{ id: 'smol.gguf', meta: { n_ctx: 32768 } }] } },
    '/props': { json: { chat_template_caps: { supports_tools: false } } },
  };
  expect(await refusalOf(serveStandIn(({ path }) => llama[path] ?? NOT_FOUND))).toMatch(/no model that supports tools/);
});

it('takes a named LM Studio model that was not trained for tools, with a warning, and loads it to learn its context', async () => {
  const capabilities = { vision: false, trained_for_tool_use: false };
  const models = [{ type: 'llm', key: 'a/chat', capabilities, loaded_instances: [] }];
  let context_length = 32768;
  const studio = await serveStandIn(({ path, json }) => {
    if (path === '/api/v1/models/load' && json.echo_load_config) return { json: { load_config: { context_length } } };
    return { json: path === '/api/v1/models' ? { models } : { error: 'Unexpected endpoint or method.' } };
  });
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  expect(await chooseLocalModel({ url: studio.url, model: 'a/chat' })).toMatchObject({
    contextTokens: 32768,
    takesImages: false,
  });
  expect(stderr.mock.calls.join()).toContain('a/chat was not trained to use tools');
  expect(await refusalOf(studio)).toMatch(/no model that supports tools/);
  context_length = 4096;
  expect(await refusalOf(studio, 'a/chat')).toMatch(/context of 4096 tokens/);
});

it('names a server that is down before it looks for the workspace', async () => {
  const { url, server } = await serveOllama();
  server.close();
  const result = await makeHost({ OLLAMA_HOST: url }).cli(['-w', 'docker:none', 'exec', 'Hi', '--', '--oss']);
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining(`No model server answers at ${url}.`) });
});

describeWithDocker('a local model, with a container and no login', () => {
  const respond = ({ input, tools }) => {
    const last = input.at(-1);
    const clock = tools.find(({ type, name }) => type === 'function' && name.endsWith('__time_now'));
    if (last.type === 'message') return call('exec_command', { cmd: 'pwd' });
    if (last.call_id === 'exec_command' && clock) return call(clock.name, { timezone: 'Asia/Tokyo' });
    return say(JSON.stringify(input.slice(-3).map(({ output }) => output)));
  };

  it("runs commands and a pack's tool, and resumes with both, whatever is configured by then", async () => {
    const host = makeHost();
    const { args, directory } = await containerWorkspace();
    const { url, requests } = await serveOllama({ respond });
    const first = await host.cli([...args, '--oss-server-url', url, '--tools', 'time', 'exec', 'Where and when?']);
    expect(first.stdout, first.stderr).toMatch(new RegExp(`${directory}.*\\+09:00`));
    const [, id] = /resume (\S+)/.exec(first.stderr);

    const env = {
      CODEX_DEVPOD_REMORY: 'unused',
      CODEX_DEVPOD_MODEL: 'other',
      CODEX_DEVPOD_SANDBOX: 'danger-full-access',
    };
    const second = await host.cli(['exec', '--session-id', id, 'Again'], { env });
    expect(second.stdout, second.stderr).toMatch(new RegExp(`${directory}.*\\+09:00`));
    const { model, tools, input } = requests.at(-1).json;
    expect([model, new Set(tools.map(({ type }) => type))]).toEqual(['coder:latest', new Set(['function'])]);
    expect(input.filter(({ name }) => name?.endsWith('__time_now'))).toHaveLength(2);
  });

  it('patches a file through a plain function', async () => {
    const { args } = await containerWorkspace();
    const steps = [
      call('apply_patch', { input: '*** Begin Patch\n*** Add File: made.txt\n+by a patch\n*** End Patch' }),
      call('exec_command', { cmd: 'cat made.txt' }),
    ];
    const { url, requests } = await serveOllama({ respond: ({ input }) => steps.shift() ?? say(input.at(-1).output) });
    const { stdout, stderr } = await makeHost().cli([...args, '--oss-server-url', url, 'exec', 'Patch']);
    expect(stdout, stderr).toContain('by a patch');
    expect(stderr).not.toContain('metadata');
    expect(requests.at(-1).json.input.filter(({ type }) => type.startsWith('custom'))).toEqual([]);
  });

  it('answers through the gateway, which lists its model', async () => {
    const { args, directory } = await containerWorkspace();
    const { url } = await serveOllama({ respond });
    const gateway = await startGateway(makeHost({ OLLAMA_HOST: url }), [...args, '--oss']);
    expect(JSON.stringify((await gateway.complete({ prompt: 'Where?' })).body)).toContain(directory);
    expect((await gateway.get('/v1/models')).body.data.map(({ id }) => id)).toEqual([
      'default',
      'coder:latest',
      'no-tools',
    ]);
  });
});
