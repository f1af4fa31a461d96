import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { ModelOutageWatch } from '../../lib/bridge/model-outage.ts';
import { assistantMessage } from '../../lib/providers/fixture/replay.ts';
import { listRuns } from '../../lib/runs/history.ts';
import { newRun, openQueue } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { eventsOf } from '../support/response-events.ts';
import { PATIENCE } from '../support/terminal.ts';
import { FULL_ACCESS } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];

/** The host's Codex talks to a model that gives `refusal` while there is one. */
async function serveModel(host) {
  const model = { refusal: undefined, requests: 0 };
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      model.requests++;
      model.name = body.model;
      if (model.refusal === 'silence') return;
      const [status, headers, error] = model.refusal ?? [];
      if (status) return response.writeHead(status, headers).end(JSON.stringify({ error }));
      const events = eventsOf([assistantMessage('Done')]).map((event) => `data: ${JSON.stringify(event)}\n\n`);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  host.write({
    'home/.codex/config.toml': `model_provider = "test"
      analytics.enabled = false
      features.plugins = false
      [model_providers.test]
      name = "Test"
      base_url = "http://127.0.0.1:${server.address().port}"
      request_max_retries = 0
      stream_max_retries = 1`,
  });
  return model;
}

it('keeps a file through limits and outages with no try to spare, and can be hurried and cancelled', async () => {
  const host = makeHost();
  const model = await serveModel(host);
  const queue = openQueue(host);
  const runs = () => listRuns(queue.store, { limit: 100 });
  host.write({ 'inbox/a.txt': 'a' });
  const resetsAt = Math.floor(Date.now() / 1000) + 7200;
  model.refusal = [
    429,
    { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': String(resetsAt) },
    { type: 'usage_limit_reached', resets_at: resetsAt },
  ];
  const options = ['--watch-existing', '--watch-debounce', '0.05', '--retries', '0', '--watch-template', 'See {name}'];
  const monitor = host.startCli([...LOCAL, 'monitor', ...options], { cwd: `${host.root}/inbox` });
  await expect.poll(() => runs()[0], PATIENCE).toMatchObject({ id: 2, state: 'queued', retryOf: 1 });
  expect(runs()[0].notBefore).toBeGreaterThanOrEqual(resetsAt * 1000);
  expect((await host.cli(['runs', 'show', '2'])).stdout).toMatch(/Next try [^]*model is unavailable.*usage limit/);
  expect((await host.cli(['runs', 'retry', '1'])).stderr).toContain('repeated as run 2');

  for (const status of [429, 503]) {
    model.refusal = [status, {}, { message: 'Not now' }];
    const [{ id }] = runs();
    await host.cli(['runs', 'retry', String(id)]);
    await expect.poll(() => runs()[0].error, PATIENCE).toContain(String(status));
  }

  model.refusal = 'silence';
  const before = model.requests;
  await host.cli(['runs', 'retry', String(runs()[0].id)]);
  await expect.poll(() => model.requests, PATIENCE).toBeGreaterThan(before);
  const { id } = runs()[0];
  expect(await host.cli(['runs', 'cancel', String(id)])).toMatchObject({ status: 0 });
  expect(runs()[0]).toMatchObject({ id, state: 'cancelled' });

  model.refusal = undefined;
  expect(await host.cli(['runs', 'retry', String(id)])).toMatchObject({ status: 0, stdout: `${id + 1}\n` });
  await expect.poll(() => monitor.output.stdout, PATIENCE).toBe('Done\n');
  expect(runs()[0]).toMatchObject({ state: 'succeeded', prompt: runs().at(-1).prompt, retryOf: id });
});

it('repeats a run whose time ran out while Codex obeyed Retry-After, and not one that the model rejects', async () => {
  const host = makeHost();
  const model = await serveModel(host);
  const queue = openQueue(host);
  model.refusal = [429, { 'retry-after': '900' }, { message: 'Slow down' }];
  host.write({ 'inbox/a.txt': 'a' });
  const options = ['--watch-once', '--watch-debounce', '0.05', '--retries', '0', '--timeout', '6s'];
  const monitor = host.startCli([...LOCAL, 'monitor', ...options, '--watch-template', 'Go'], {
    cwd: `${host.root}/inbox`,
  });
  await expect.poll(() => queue.get(2), PATIENCE).toMatchObject({ retryOf: 1 });
  expect(queue.get(1).state).toBe('timed-out');
  model.refusal = [400, {}, { message: 'No such parameter' }];
  await host.cli(['runs', 'retry', '2']);
  expect((await monitor.done).status).toBe(1);
  expect(listRuns(queue.store, { limit: 1 })[0].error).toContain('No such parameter');
});

it("tells a gateway's client of the provider's 429, and leaves no run behind", async () => {
  const host = makeHost({ CODEX_GATEWAY_TOKEN: 'a-token-that-is-long-enough' });
  (await serveModel(host)).refusal = [429, {}, { message: 'Slow down' }];
  host.write({ 'app/file': '' });
  const gateway = host.startCli([...LOCAL, 'serve', '--gateway-port', '0'], { cwd: `${host.root}/app` });
  await expect.poll(() => gateway.output.stdout, PATIENCE).toContain('http');
  const response = await fetch(`${gateway.output.stdout.trim()}/v1/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${host.env.CODEX_GATEWAY_TOKEN}`, 'content-type': 'application/json' },
    body: JSON.stringify({ messages: [{ role: 'user', content: 'go' }] }),
  });
  expect([response.status, (await response.json()).error.code]).toEqual([400, 'rate_limit_exceeded']);
  expect(listRuns(openQueue(host).store, { limit: 9 })).toMatchObject([{ state: 'failed' }]);
});

it("takes Codex's own wait, or the one that the error names, as the least wait", () => {
  const error = { message: 'exceeded', codexErrorInfo: { responseStreamDisconnected: { httpStatusCode: 429 } } };
  const outage = new ModelOutageWatch();
  outage.observe('error', { error, willRetry: true }, 0);
  outage.observe('error', { error, willRetry: false }, 90_000);
  outage.observe('turn/completed', { turn: { status: 'failed', error } }, 90_000);
  expect(outage.retryAfterMs(95_000)).toBe(90_000);
  outage.observe('item/started', {}, 100_000);
  expect(outage.retryAfterMs()).toBeUndefined();
  outage.observe('error', { error: { message: 'Please try again in 1m2.5s.', codexErrorInfo: 'rateLimitExceeded' } });
  expect(outage.retryAfterMs()).toBe(62_500);
});

it('backs off in an outage, and repeats no run whose work must not be done twice', () => {
  const queue = openQueue(makeHost());
  const fail = (id, hasActed = false) => {
    queue.finish(id, { state: 'failed', outage: { retryAfterMs: 0, hasActed } });
    return queue.retryOf(queue.get(id));
  };
  const add = (more) => queue.add(newRun('go', { cause: 'trigger', ...more }));
  let run = queue.get(add({ retries: 1 }));
  for (const waitSeconds of [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]) {
    const from = Date.now();
    run = fail(run.id, true);
    expect(run.retries).toBe(1);
    expect(run.notBefore - waitSeconds * 1000).toSatisfy((at) => at >= from && at <= Date.now());
  }
  const removed = add({ lane: 'removed', retries: 1 });
  queue.start(queue.get(removed), 'conversation', false);
  queue.cancelLane('removed', 'Its trigger was removed.');
  expect([fail(add(), true), fail(add({ cause: 'gateway' })), fail(removed)].filter(Boolean)).toEqual([]);
});

it('cancels a waiting run that no process has, and lets the next of its lane go first', async () => {
  const host = makeHost();
  const queue = openQueue(host);
  for (const prompt of ['first', 'second']) queue.add(newRun(prompt, { lane: 'a', retries: 2 }));
  expect(await host.cli(['runs', 'cancel', '1'])).toMatchObject({ status: 0 });
  expect(queue.store.all('SELECT state, isNext FROM runs')).toEqual([
    { state: 'cancelled', isNext: 0 },
    { state: 'queued', isNext: 1 },
  ]);
  expect(await host.cli(['runs', 'cancel', '9'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no run 9'),
  });
});

it("gives a trigger the model of Codex's own -m", async () => {
  const host = makeHost();
  const model = await serveModel(host);
  const add = ['trigger', 'add', '--disabled', '--daily', '3:00', '--title', 'nightly', 'go'];
  await host.cli([...LOCAL, ...add, '--', '-m', 'gpt-5.5']);
  expect((await host.cli(['trigger', 'run', 'nightly'])).status).toBe(0);
  expect(model.name).toBe('gpt-5.5');
});
