import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { compactionItem, lastCompaction, messageFrom } from '../../lib/remory/items.ts';
import { fetchInfo, serviceUrl } from '../../lib/remory/service.ts';
import { finishedSubAgents } from '../../lib/remory/store.ts';
import { CODEX, makeHost } from '../support/host.ts';
import { startProvider } from '../support/remory-client.ts';
import { calls, says, serveRemoryStandIn } from '../support/remory.ts';
import { eventsOf } from '../support/response-events.ts';
import { serveStandIn } from '../support/stand-in.ts';

// Reading a tokenizer takes a second, and these tests all use the same one.
vi.mock('../../lib/remory/format/load.ts', async (original) => {
  const { loadChatFormat } = await original();
  let format;
  return { loadChatFormat: (source) => (format ??= loadChatFormat(source)) };
});

const BASE = messageFrom('developer', 'You are a test.');
const TOOLS = [
  { type: 'function', name: 'run', parameters: { type: 'object', properties: { cmd: { type: 'string' } } } },
];
const CHILD = { subagent_kind: 'thread_spawn', parent_thread_id: 'root' };
const PNG = 'data:image/png;base64,iVBORw0KGgo=';
const user = (text) => messageFrom('user', text);
const request = (...items) => ({ tools: TOOLS, input: [BASE, ...items] });
const withImage = (text, url) => ({
  ...user(text),
  content: [...user(text).content, { type: 'input_image', image_url: url }],
});

async function setUp(settings, options) {
  const host = makeHost();
  host.enter();
  const service = await serveRemoryStandIn(settings);
  const start = () => startProvider({ url: service.url, modelPath: service.modelPath, ...options });
  const provider = await start();
  const tryToCompact = (items, turn) => provider.ask(request(...items, { type: 'compaction_trigger' }), turn);
  async function compact(items, turn) {
    const { output, error } = await tryToCompact(items, turn);
    expect(error).toBeUndefined();
    return output[0];
  }
  const state = `${host.home}/.local/state/codex-devpod/remory-v1`;
  return { ...provider, host, service, start, state, compact, tryToCompact };
}

it('reads an address as people write it, and keeps any summary intact in its marker', () => {
  for (const given of ['box:8421', ' http://box:8421/ ', 'HTTP://Box:8421/v1']) {
    expect(serviceUrl(given)).toBe('http://box:8421');
  }
  expect(() => serviceUrl('http://me:secret@box')).toThrow(/address is not a plain/);
  const property = fc.property(fc.string({ unit: 'binary', minLength: 1 }), (summary) => {
    const marker = { handle: 'rm_1', summary };
    expect(lastCompaction([user('a'), compactionItem(marker)])).toEqual({ index: 1, marker });
  });
  fc.assert(property, { seed: 8, examples: [['\ufeff.']] });
});

it('names what is wrong with a service at the start', async () => {
  const { service, start } = await setUp();
  service.key = 'open sesame';
  await expect(start()).rejects.toMatchObject({ fix: expect.stringContaining('REMORY_API_KEY') });
  vi.stubEnv('REMORY_API_KEY', 'open sesame\n');
  expect((await (await start()).ask(request(user('Hi')))).status).toBe('completed');
  await expect(startProvider({ ...service, onlineTraining: true })).rejects.toThrow(/does not collect samples/);
  service.limit = 4096;
  await expect(start()).rejects.toThrow(/context of 4096 tokens/);
  const other = await serveStandIn(() => ({ status: 404, body: 'Not here' }));
  await expect(fetchInfo(other.url, new AbortController().signal)).rejects.toThrow(/not answer as a Remory service/);
});

it('reaches a service over TLS, only with a trusted certificate', async () => {
  const host = makeHost({ REMORY_API_KEY: 'key' });
  const make =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert';
  await host.run('openssl', make.split(' '));
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(`${host.root}/${name}`));
  const service = await serveRemoryStandIn({
    key: 'key',
    createServer: (handler) => createServer({ key, cert }, handler),
  });
  const args = [...service.args.with(1, service.url.replace('http:', 'https:')), '--runtime', 'local'];
  const run = (env) => host.cli([...args, '--sandbox', 'danger-full-access', 'exec', 'Hi'], { env });
  expect((await run()).stderr).toMatch(/self-signed certificate/);
  expect(await run({ NODE_EXTRA_CA_CERTS: `${host.root}/cert` })).toMatchObject({ stdout: 'Done.\n' });
});

it("gets the real Codex to ask for compaction by a capability, and to send nothing of the user's login", async () => {
  const { host, provider, url } = await setUp();
  const openai = await serveStandIn(() => ({ status: 404, json: {} }));
  const claims = {
    'https://api.openai.com/auth': { chatgpt_account_id: 'made-up-account', chatgpt_plan_type: 'plus' },
  };
  const tokens = {
    ...{ access_token: 'made-up-access', refresh_token: 'made-up-refresh', account_id: 'made-up-account' },
    id_token: `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.c2ln`,
  };
  host.write({
    'home/.codex/auth.json': { tokens, last_refresh: new Date().toISOString() },
    'home/.codex/config.toml': `chatgpt_base_url = "${openai.url}"\nfeatures.plugins = false\nanalytics.enabled = false\n`,
  });
  const said = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] };
  const isCompaction = ({ json }) => json.input.at(-1).type === 'compaction_trigger';
  const recorder = await serveStandIn((asked) => ({
    body: eventsOf([isCompaction(asked) ? compactionItem({ handle: 'rm_1', summary: 'Hi' }) : said])
      .map((event) => `data: ${JSON.stringify(event)}\n\n`)
      .join(''),
  }));
  const settings = provider.configArgs.map((arg) => arg.replace(new URL(url).origin, recorder.url));
  async function exec(config, ...words) {
    const args = [...config, '-c', 'model_auto_compact_token_limit=100', 'exec', '--skip-git-repo-check', ...words];
    const from = recorder.requests.length;
    const { status, stderr } = await host.run(CODEX, args, { env: { ...provider.env, OPENAI_API_KEY: 'made-up-key' } });
    expect(status, stderr).toBe(0);
    return recorder.requests.slice(from).map(isCompaction);
  }
  await exec(settings, 'One');
  const without = settings.map((arg) => arg.replace('remote_compaction="v2"', 'remote_compaction="unsupported"'));
  expect(await exec(without, 'resume', '--last', 'Two')).toEqual([false, false]);
  expect(await exec(settings, 'resume', '--last', 'Three')).toEqual([true, false]);
  expect(JSON.stringify(recorder.requests.map(({ headers, json }) => [headers, json]))).not.toMatch(/made-up-|e30\./);
});

it('streams while the model writes, stops it when Codex leaves, and needs its token', async () => {
  const { service, open, url } = await setUp({
    async *model() {
      yield says('The first words, and then');
      await new Promise(() => {});
    },
  });
  const leave = new AbortController();
  const reader = (await open(request(user('Hi')), {}, leave.signal)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let seen = '';
  while (!seen.includes('output_text.delta')) seen += (await reader.read()).value;
  expect(seen).toMatch(/reasoning_summary_text\.delta[^]*Let me think/);
  expect(service.aborted).toBe(0);
  leave.abort();
  await expect.poll(() => service.aborted).toBe(1);
  expect((await fetch(url, { method: 'POST' })).status).toBe(401);
});

it('has the model repair its output twice at most, and runs no call of a faulty one', async () => {
  const outputs = [calls('run', { cmd: 'early' }) + '\n<tool_call>\n<function=rnu>\n</function>\n</tool_call>'];
  outputs.push({ text: 'On and on', finish: 'length' }, calls('run', { cmd: ' ls ' }));
  const { service, ask } = await setUp({ model: () => outputs.shift() ?? says('') });
  const { output } = await ask(request(user('Hi')));
  expect(output.filter(({ call_id }) => call_id).map((call) => JSON.parse(call.arguments))).toEqual([{ cmd: ' ls ' }]);
  expect(service.prompts.at(-1)).toMatch(/could not be used.*rnu[^]*too long/);
  expect((await ask(request(user('Hi')))).error).toMatchObject({
    code: 'invalid_prompt',
    message: expect.stringMatching(/3 times/),
  });
  expect(service.prompts).toHaveLength(6);
});

it('asks for JSON when Codex gives a schema', async () => {
  const outputs = [says('Sure!'), says('{"title":"Hi"}')];
  const { service, ask } = await setUp({ model: () => outputs.shift() });
  const { output } = await ask({ ...request(user('Hi')), text: { format: { schema: { required: ['title'] } } } });
  expect(output.find(({ phase }) => phase === 'final_answer').content[0].text).toBe('{"title":"Hi"}');
  expect(service.prompts[0]).toContain('{"required":["title"]}');
});

it('sends back an answer that does not fit the schema', async () => {
  const outputs = [says('{"count":"two"}'), says('{"count":2}')];
  const { service, ask } = await setUp({ model: () => outputs.shift() });
  const schema = { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] };
  const { output } = await ask({ ...request(user('Hi')), text: { format: { schema } } });
  expect(output.find(({ phase }) => phase === 'final_answer').content[0].text).toBe('{"count":2}');
  expect(service.prompts[1]).toContain('does not fit the schema. count:');
});

it('fits the answer into the room that is left, and tells Codex when there is none or the service gave up', async () => {
  const { service, ask } = await setUp({ limit: 20_000 });
  expect((await ask(request(user('word '.repeat(18_000))))).status).toBe('completed');
  expect((await ask(request(user('word '.repeat(20_000))))).error.code).toBe('context_length_exceeded');
  service.model = () => ({ text: says('Half an'), finish: 'abort' });
  expect((await ask(request(user('Hi')))).error.code).toBe('server_error');
});

it("describes an inline image once, with the user's question, and passes on no address", async () => {
  const { service, ask, warnings } = await setUp({ model: (_, { text }) => (text ? 'A red button.' : says('Red.')) });
  const input = request(withImage('Which colour?', PNG), withImage('And this?', 'http://images.invalid/a.png'));
  await ask(input);
  await ask(input);
  const looks = service.requests.filter(({ json }) => json?.image_data).map(({ json }) => json);
  expect(looks).toMatchObject([{ image_data: [PNG], text: expect.stringContaining('Which colour?') }]);
  expect(service.prompts.at(-1)).toMatch(/A red button\.[^]*An image was left out/);
  expect(warnings).toHaveLength(1);
});

it('saves a private descriptor before it answers, and keeps the memory when only permissions change', async () => {
  const { service, compact, start, state } = await setUp();
  const marker = await compact([messageFrom('developer', 'Read only.'), user('First')]);
  const [file] = readdirSync(`${state}/memories`);
  expect(statSync(`${state}/memories/${file}`).mode & 0o777).toBe(0o600);
  await (await start()).ask(request(messageFrom('developer', 'You may write.'), user('First'), marker, user('Second')));
  expect(service.prompts.at(-1)).toMatch(/\[memory: {"summary":1}][^]*You may write[^]*Second/);
  expect(service.prompts.at(-1)).not.toContain('First');
});

it.each([
  ['lost its memory', ({ service }) => service.memories.clear()],
  ['no record', ({ state }) => rmSync(state, { recursive: true })],
  ['tools or instructions', (_, next) => void (next.tools = [])],
  ['tools or instructions', (_, next) => void (next.input[0] = messageFrom('developer', 'You are new.'))],
])('goes on from the summary, and compacts again: %s', async (reason, change) => {
  const context = await setUp();
  const { service, compact, ask, warnings } = context;
  const next = request(await compact([user('First')]), user('Second'));
  change(context, next);
  expect((await ask(next)).status).toBe('completed');
  expect(service.prompts.at(-1)).toMatch(/so far]\n{"summary":1}[^]*Second/);
  expect(warnings).toEqual([expect.stringContaining(reason)]);
  await ask({ ...next, input: [...next.input, { type: 'compaction_trigger' }] });
  expect(service.compactions[1].text).toContain('{"summary":1}');
});

it('gives Codex nothing and leaves no memory behind when a compaction fails or is cancelled', async () => {
  const { service, tryToCompact, open, state } = await setUp();
  const { summarise } = service;
  const failure = async () => (await tryToCompact([user('Hi')])).error.message;
  service.summarise = () => ({ text: '{"a', finish: 'length' });
  expect(await failure()).toMatch(/summary was empty or too long/);
  service.summarise = summarise;
  service.before = ({ path }) => (path === '/v1/compact' ? { status: 502, json: { detail: 'No GPU' } } : undefined);
  expect(await failure()).toMatch(/502.*No GPU/);

  const leave = new AbortController();
  service.before = async ({ path }) => {
    if (path !== '/v1/compact') return;
    leave.abort();
    await tryToCompact([{ type: 'compaction' }]);
  };
  await open(request(user('Hi'), { type: 'compaction_trigger' }), {}, leave.signal);
  await expect.poll(() => [service.compactions.length, service.memories.size]).toEqual([1, 0]);

  service.before = () => undefined;
  writeFileSync(`${state}/memories`, '');
  expect(await failure()).toMatch(/Cannot write/);
  expect([service.compactions.length, service.memories.size]).toEqual([2, 0]);
});

it('asks once more for a summary that ran over, in another way', async () => {
  const summarise = (_, { sampling_params }) =>
    sampling_params.temperature ? '{}' : { text: '{"a', finish: 'length' };
  const { compact } = await setUp({ summarise });
  expect(lastCompaction([await compact([user('Hi')])]).marker.summary).toBe('{}');
});

it("refuses another actor and another provider's compaction, and lets a fork go on from the summary", async () => {
  const { service, compact, start } = await setUp();
  const next = request(await compact([user('First')]), user('Second'));
  service.identity = 'another';
  const { ask } = await start();
  expect((await ask(next)).error.message).toMatch(/another actor or memory checkpoint/);
  expect((await ask(next, { thread_id: 'fork' })).status).toBe('completed');
  const foreign = await ask(request({ type: 'compaction', encrypted_content: 'gAAAA' }), { thread_id: 'other' });
  expect(foreign.error.message).toMatch(/Another provider compacted/);
  expect(service.refusals).toEqual([]);
});

it('deletes memories two compactions back, but not one that a fork uses', async () => {
  const { service, compact, ask } = await setUp();
  let marker = await compact([user('First')]);
  await ask(request(marker, user('Aside')), { thread_id: 'fork' });
  for (let count = 0; count < 3; count++) marker = await compact([marker, user('More')]);
  await ask(request(marker, user('Last')));
  const handles = service.compactions.map(({ handle }) => handle);
  await expect.poll(() => [...service.memories.keys()]).toEqual(handles.toSpliced(1, 1));
});

it('folds each finished child into one memory that Codex takes, 16 at a time', async () => {
  const { service, compact, ask } = await setUp();
  for (let child = 0; child < 17; child++)
    await ask(request(user(`Task ${child}.`)), { ...CHILD, thread_id: `${child}` });
  await ask(request(user('Review')), { ...CHILD, subagent_kind: 'review', thread_id: 'reviewer' });
  await ask(request(user('Other')), { ...CHILD, parent_thread_id: 'other', thread_id: 'cousin' });
  service.model = () => calls('run', { cmd: 'ls' });
  await ask(request(user('Busy')), { ...CHILD, thread_id: 'unfinished' });
  expect(service.compactions).toEqual([]);

  // Codex never comes back with this one.
  await compact([user('Lead')]);
  const folded = [];
  for (let round = 0, history = [user('Lead')]; round < 3; round++) {
    history = [await compact(history), user('More')];
    folded.push(service.compactions.at(-1).folded.map((text) => /Task (\d+)\./.exec(text)[1]));
  }
  expect(folded.map(({ length }) => length)).toEqual([16, 1, 0]);
  expect(new Set(folded.flat()).size).toBe(17);
  expect([...service.memories.values()].filter(({ text }) => text.includes('Task'))).toEqual([]);
});

it('folds fewer children when they would overflow the context, and the rest next time', async () => {
  const { service, compact, ask } = await setUp({ limit: 20_000, summarise: () => 'word '.repeat(2000) });
  for (const child of ['a', 'b']) await ask(request(user('Task')), { ...CHILD, thread_id: child });
  const marker = await compact([user('word '.repeat(17_000))]);
  expect(service.compactions.at(-1).folded).toHaveLength(1);
  await compact([marker]);
  expect(service.compactions.at(-1).folded).toHaveLength(1);
});

it('folds no child and reads no image for GLM, and asks for a summary in words', async () => {
  const { service, compact, ask } = await setUp({ config: { schema: 'remory_glm53_local_evaluation_v1' } });
  await ask(request(withImage('Task', PNG)), { ...CHILD, thread_id: 'child' });
  expect(service.prompts).toEqual([expect.stringContaining('takes no images')]);
  expect(lastCompaction([await compact([user('Lead')])]).marker.summary).toBe('Done.');
  expect(service.compactions).toMatchObject([{ folded: [] }]);
});

it('offers the trainer only plain contexts that await the assistant, once they are saved', async () => {
  const { service, compact, state, ask } = await setUp({ training: { root: '/pool' } }, { onlineTraining: true });
  const savedByThen = [];
  service.before = ({ path }) =>
    void (path.endsWith('/accept') && savedByThen.push(readdirSync(`${state}/memories`).length));
  await compact([user('Sample')]);
  await compact([user('Answered'), (await ask(request(user('Answered')))).output.at(-1)]);
  await compact([withImage('Picture', PNG)]);
  await compact([user('Child')], { ...CHILD, thread_id: 'child' });
  expect(service.compactions.map((sent) => 'capture_opening_ids' in sent)).toEqual([true, false, false, false]);
  expect([service.accepted, savedByThen]).toEqual([['sample-1'], [1]]);
});

it('keeps a bounded number of records', () => {
  makeHost().enter();
  for (let count = 0; count <= 200; count++) finishedSubAgents.set(`${count}`, request());
  expect([finishedSubAgents.trim().length, finishedSubAgents.keys().length]).toEqual([21, 180]);
});
