import { once } from 'node:events';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { ChatOpenAI } from '@langchain/openai';
import fc from 'fast-check';
import OpenAI from 'openai';
import { serveGateway } from '../../lib/gateway/server.ts';
import { gatewaySettings } from '../../lib/gateway/settings.ts';
import { readGatewayToken } from '../../lib/gateway/token.ts';
import { configuredSettings } from '../../lib/settings/configured.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { LAUNCH, newRun, openQueue, startWorker } from '../support/automation.ts';
import { gatewayAt } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';

const TOKEN = 'sixteen-characters';
const CHAT = { model: 'default', messages: [{ role: 'user', content: 'hi' }] };
const SERVED = ['app', 'other'].map((name) => ({
  launch: { ...LAUNCH, key: name, name },
  aliases: [`/src/${name}`],
  directory: '/work',
}));

function echo({ prompt, onEvent }) {
  const item = { type: 'agentMessage', id: 'm', phase: 'final_answer', text: '' };
  onEvent('item/started', { item });
  for (const delta of prompt) onEvent('item/agentMessage/delta', { itemId: 'm', delta });
  onEvent('item/completed', { item: { ...item, text: prompt } });
  return prompt;
}

/** The real server, queue and store, with `answer` in place of Codex. */
async function serve(env = {}, workerOptions = {}) {
  const host = makeHost(env);
  host.enter();
  const worker = startWorker(openQueue(host), { answer: echo, ...workerOptions });
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const settings = gatewaySettings({ ...(await configuredSettings()), 'gateway-port': 0 });
  let wasKilled = false;
  const crash = () => ((wasKilled = true), cleanup.run());
  const { url } = await serveGateway({ worker, served: SERVED, settings, token: TOKEN }, cleanup, () => wasKilled);
  return {
    ...gatewayAt(url, TOKEN),
    crash,
    worker,
    settings,
    client: new OpenAI({ baseURL: `${url}/v1`, apiKey: TOKEN }),
  };
}

it('listens on loopback, and lets in neither strangers nor web pages', async () => {
  const env = {
    CODEX_GATEWAY_HOST: ' ',
    CODEX_GATEWAY_ALLOWED_HOSTS: 'Mine.test',
    CODEX_GATEWAY_ALLOWED_ORIGINS: 'http://ui.test/',
  };
  const { url, complete, get: read, worker } = await serve(env);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const statusWith = async (headers) => (await complete({ prompt: 'hi' }, { headers })).status;
  for (const authorization of ['', TOKEN, 'Bearer wrong']) expect(await statusWith({ authorization })).toBe(401);
  for (const origin of ['http://else.test', 'null']) expect(await statusWith({ origin })).toBe(403);
  expect(await statusWith({ 'content-type': 'text/plain' })).toBe(415);
  for (const path of ['/', '/runs', '/runs/1', '/v1/models']) expect((await fetch(url + path)).status).toBe(401);
  expect(worker.queue.get(1)).toBeUndefined();

  const statusAs = (host) =>
    new Promise((resolve) => get(`${url}/runs`, { headers: { host } }, (reply) => resolve(reply.resume().statusCode)));
  expect(await Promise.all(['else.test', 'mine.test:80', 'localhost'].map(statusAs))).toEqual([403, 401, 401]);
  const { headers } = await read('/runs/', { headers: { origin: 'http://ui.test' } });
  expect(headers.get('access-control-allow-origin')).toBe('http://ui.test');
});

it('names the fault in a bad request, and queues nothing', async () => {
  const { complete, client, worker } = await serve();
  const cases = [
    [null, 400, 'JSON object'],
    [{}, 400, 'either prompt or messages'],
    [{ prompt: ' ' }, 400, 'nothing to answer'],
    [{ messages: [] }, 400, 'nothing to answer'],
    [{ prompt: 'a', conversationId: 'x' }, 400, 'conversationId'],
    [{ prompt: 'a', conversation_id: '../x' }, 400, 'not the id'],
    [{ prompt: 'a', workspace: '/etc' }, 400, 'does not serve'],
    [{ prompt: 'a', workspace: '/work' }, 400, 'more than one'],
    [{ prompt: 'a', cwd: '..' }, 400, 'Commands run in /work'],
    [{ prompt: 'a', timeout_ms: 1e9 }, 400, 'at most 3600000'],
    [{ messages: [{ role: 'user' }, ...Array(100_000).fill({})] }, 400, 'messages.1.role: Invalid option'],
    [{ messages: [{ role: 'user', content: [{}] }] }, 400, 'messages.0.content: only text is supported'],
    [{ prompt: 'a'.repeat(2 ** 20 + 1) }, 413, "Codex's limit"],
    [{ prompt: 'a'.repeat(20 * 2 ** 20) }, 413, '4 MiB'],
  ];
  for (const [request, status, text] of cases) {
    expect(await complete(request)).toMatchObject({ status, body: { error: expect.stringContaining(text) } });
  }
  expect((await complete(undefined, { body: '{"prompt":' })).status).toBe(400);

  const image = [{ role: 'user', content: [{ type: 'image_url', image_url: { url: 'data:,' } }] }];
  const unsupported = {
    n: 2,
    tool_choice: 'required',
    response_format: { type: 'json_object' },
    stop: ['.'],
    messages: image,
  };
  for (const [param, value] of Object.entries(unsupported)) {
    const refusal = { status: 400, type: 'invalid_request_error', param: expect.stringMatching(`^${param}`) };
    await expect(client.chat.completions.create({ ...CHAT, stream: true, [param]: value })).rejects.toMatchObject(
      refusal,
    );
  }
  const unanswerable = [
    { text: { format: { type: 'json_schema' } } },
    { tool_choice: { type: 'function', name: 'mine' } },
    { background: true },
    { previous_response_id: 'resp_1_1' },
    { input: [{ type: 'item_reference', id: 'msg_1_1' }] },
    { input: [{ role: 'user', content: [{ type: 'input_image' }] }] },
    { model: 'no-tools', conversation_id: crypto.randomUUID() },
  ];
  for (const fields of unanswerable) {
    const refusal = { status: 400, param: expect.stringMatching(`^${Object.keys(fields)[0]}`) };
    await expect(client.responses.create({ input: 'hi', ...fields })).rejects.toMatchObject(refusal);
  }
  const input = Array(10_001).fill({ role: 'user', content: 'hi' });
  await expect(client.responses.create({ input })).rejects.toThrow('at most 10000 items');
  expect(worker.queue.get(1)).toBeUndefined();
});

it("refuses LangChain's retry after its own time limit, and then takes the request anew", async () => {
  let turns = 0;
  const answer = (request) => (++turns === 1 ? once(request.signal, 'abort').then(() => '') : echo(request));
  const { url } = await serve({}, { answer });
  const configuration = { baseURL: `${url}/v1` };
  const model = new ChatOpenAI({ model: 'default', apiKey: TOKEN, timeout: 1500, configuration });
  await expect(model.invoke('hi')).rejects.toMatchObject({ status: 400, code: 'already_run' });
  expect(turns).toBe(1);
  expect([(await model.invoke('hi')).text, (await model.invoke('hi')).text, turns]).toEqual(['hi', 'hi', 3]);
});

it('knows a retry after a crash, after an error event, and by its Idempotency-Key', async () => {
  const answer = (request) => {
    echo(request);
    if (request.prompt === 'break') throw new Error('It broke.');
    return request.prompt === 'hang' ? once(request.signal, 'abort').then(() => '') : request.prompt;
  };
  const { complete, client, worker, settings, url, crash } = await serve({}, { answer });
  const repeated = { status: 400, body: { code: 'already_run' } };
  const keyed = (key) => complete({ prompt: 'hi' }, { headers: { 'idempotency-key': key } });
  expect([await keyed('a'), await keyed('a'), await keyed('a'), await keyed('b')]).toMatchObject([
    { status: 200 },
    repeated,
    repeated,
    { status: 200 },
  ]);

  await expect(client.responses.stream({ input: 'break' }).finalResponse()).rejects.toThrow('It broke.');
  expect(await complete({ prompt: 'break' })).toMatchObject(repeated);

  const lost = complete({ prompt: 'hang' }).catch(() => {});
  await expect.poll(() => worker.queue.get(4)?.state, PATIENCE).toBe('running');
  await Promise.all([crash(), lost]);
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const port = Number(new URL(url).port);
  await serveGateway({ worker, served: SERVED, settings: { ...settings, port }, token: TOKEN }, cleanup);
  const retry = client.responses.create({ input: 'hang' });
  await expect(retry).rejects.toMatchObject({ code: 'already_run' });
  expect(worker.queue.get(5)).toBeUndefined();
});

it('takes what clients usually add, and says what it ignores', async () => {
  const { client, complete, worker } = await serve();
  const request = { ...CHAT, stream: true, n: 1, tools: [], stop: null, temperature: 0.7 };
  const response = await client.chat.completions
    .create(request, { headers: { 'x-codex-workspace': 'other' } })
    .asResponse();
  expect(await response.text()).toMatch(/"stop".*\n\ndata: \[DONE]\n\n$/);
  expect(response.headers.get('x-codex-ignored')).toBe('temperature');
  expect(worker.queue.get(Number(response.headers.get('x-codex-run-id'))).launch.name).toBe('other');
  const body = '\uFEFF{"prompt": "hi", "workspace": "/src/app/", "cwd": "/work/", "model": null}\r\n';
  expect((await complete(undefined, { body })).body.content).toBe('hi');
});

it('counts the wait against the time limit, and turns away too many requests', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const answer = (request) => held.then(() => echo(request));
  const { complete, worker } = await serve({ CODEX_GATEWAY_MAX_REQUESTS: '2' }, { answer, parallel: 1 });
  const first = complete({ prompt: 'first' });
  await expect.poll(() => worker.queue.get(1)?.state).toBe('running');
  const late = await complete({ prompt: 'late', timeout_ms: 50 });
  expect(late).toMatchObject({ status: 504, body: { error: expect.stringContaining('had not started') } });

  const second = complete({ prompt: 'second' });
  await expect.poll(() => worker.queue.get(3)?.state).toBe('queued');
  const refused = await complete({ prompt: 'third' });
  expect(refused.status).toBe(429);
  for (const { headers } of [late, refused]) expect(headers.get('x-should-retry')).toBe('true');
  release();
  expect([(await first).body.content, (await second).body.content]).toEqual(['first', 'second']);
  expect(worker.queue.get(2).startedAt).toBeUndefined();
});

it('says why a workspace is down, but not to /health', async () => {
  const { complete, url } = await serve({}, { open: () => Promise.reject(new Error('The engine is off.')) });
  expect((await complete({ prompt: 'hi', timeout_ms: 500 })).body.error).toContain('The engine is off.');
  const health = await fetch(`${url}/health`);
  expect([health.status, await health.json()]).toEqual([503, { status: 'unavailable' }]);
});

it('gives each of 50 clients its own answer', async () => {
  const { complete } = await serve({}, { answer: (request) => sleep(2).then(() => echo(request)) });
  const prompts = Array.from({ length: 50 }, (_, n) => `prompt ${n}`);
  expect(await Promise.all(prompts.map(async (prompt) => (await complete({ prompt })).body.content))).toEqual(prompts);
});

it('bounds the events of a long turn', async () => {
  const item = { type: 'commandExecution', aggregatedOutput: 'x'.repeat(100_000) };
  const answer = (request) => {
    for (let n = 0; n < 500; n++) request.onEvent('item/completed', { item });
    return echo(request);
  };
  const { body } = await (await serve({}, { answer })).complete({ prompt: 'hi' });
  expect(body.content).toBe('hi');
  expect(body.tool_calls.length + body.omitted.tool_calls).toBe(500);
  expect(JSON.stringify(body).length).toBeLessThan(2.1 * 2 ** 20);
});

it("pages through its own workspaces' runs, and no others", async () => {
  const { get: read, worker } = await serve();
  for (const key of ['app', 'elsewhere', 'other', 'app'])
    worker.queue.skip(newRun(key, { launch: { ...LAUNCH, key } }), '');
  const page = async (query) => {
    const { runs, before } = (await read(`/runs?${query}`)).body;
    return [runs.map(({ id }) => id), before];
  };
  expect(await page('limit=2')).toEqual([[4, 3], 3]);
  expect(await page('limit=2&before=3')).toEqual([[1], null]);
  expect(await page('workspace=other&state=skipped')).toEqual([[3], null]);
  expect((await read('/runs/3')).body.prompt).toBe('other');
  expect((await read('/runs/2')).status).toBe(404);
  expect((await read('/runs/3', { method: 'DELETE' })).status).toBe(404);
});

it("streams any text to OpenAI's client unchanged", async () => {
  const { client } = await serve();
  const piece = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('\n\n', '\r', 'data: [DONE]', '\u2028', '\0', '"'),
  );
  const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
    const content = `x${pieces.join('')}`;
    const stream = client.chat.completions.stream({ ...CHAT, messages: [{ role: 'user', content }] });
    expect(await stream.finalContent()).toBe(content);
    let streamed = '';
    const events = client.responses
      .stream({ input: content })
      .on('response.output_text.delta', ({ delta }) => (streamed += delta));
    expect([(await events.finalResponse()).output_text, streamed]).toEqual([content, content]);
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

it("reads the token without changing the caller's environment", async () => {
  const env = { CODEX_GATEWAY_TOKEN: TOKEN };
  const token = await actFor({ ...caller(), env }, readGatewayToken);
  expect([token.value, env.CODEX_GATEWAY_TOKEN]).toEqual([TOKEN, TOKEN]);
});

it("ends a departed client's run for the caller that started the gateway", async () => {
  const never = () => new Promise(() => {});
  const { send, worker } = await actFor({ ...caller(), env: { NAME: 'owner' } }, () => serve({}, { open: never }));
  const ended = new Promise((resolve) => worker.on('ended', ({ state }) => resolve([state, caller().env.NAME])));
  const leaving = new AbortController();
  send('/completion', { method: 'POST', body: '{"prompt":"hi"}', signal: leaving.signal }).catch(() => {});
  await expect.poll(() => worker.queue.get(1), PATIENCE).toBeDefined();
  leaving.abort();
  expect(await ended).toEqual(['cancelled', 'owner']);
});
