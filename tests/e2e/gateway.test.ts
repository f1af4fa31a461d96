import { existsSync, readFileSync, statSync } from 'node:fs';
import OpenAI from 'openai';
import { expect, it } from 'vitest';
import { runsOf } from '../support/automation.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { containerWorkspace, fixture, FULL_ACCESS } from '../support/turns.ts';

const PATIENTLY = { timeout: 30_000, interval: 100 };
const USAGE = { input_tokens: 200, cached_input_tokens: 80, output_tokens: 20 };
const LOCAL = ['--runtime', 'local'];

describeWithDocker('the gateway, with a container', () => {
  it("answers OpenAI's client and plain requests, ends commands, and knows when it is not ready", async () => {
    const host = makeHost();
    const { args, container, directory, sh } = await containerWorkspace();
    const steps = [
      { comment: 'Let me look.', run: 'if [ -e slow ]; then sleep 987; fi; pwd' },
      { say: '{{output}} for {{prompt}}' },
    ];
    const gateway = await startGateway(host, [...args, ...fixture(host, steps, { repeat: true })]);
    const client = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: gateway.token });
    const prompt = 'café \u{1F600}\n\ndata: [DONE]\n\n$(id)';
    const answer = `${directory} for ${prompt}`;
    const chat = { model: 'default', messages: [{ role: 'user', content: [{ type: 'text', text: prompt }] }] };

    const stream = client.chat.completions.stream({ ...chat, stream_options: { include_usage: true } });
    const pieces = [];
    stream.on('content', (piece) => pieces.push(piece));
    const [streamed, whole] = await Promise.all([stream.finalChatCompletion(), client.chat.completions.create(chat)]);
    expect(pieces.length).toBeGreaterThan(1);
    for (const { choices, usage } of [streamed, whole]) {
      expect(choices).toMatchObject([{ message: { role: 'assistant', content: answer }, finish_reason: 'stop' }]);
      expect(usage).toMatchObject({ prompt_tokens: 200, completion_tokens: 20, total_tokens: 220 });
    }

    const [usual, { id: model }] = (await client.models.list()).data;
    expect(await client.models.retrieve('default')).toEqual(usual);
    const { body } = await gateway.complete({ prompt: 'half \ud83d', model, workspace: '/workspace' });
    expect(body).toMatchObject({ content: `${directory} for half \ufffd`, usage: USAGE });
    expect(body.tool_calls).toMatchObject([{ type: 'commandExecution', exitCode: 0, cwd: directory }]);
    expect(body.events.at(-1)).toMatchObject({ method: 'turn/completed' });
    const again = await gateway.complete({ prompt: 'again', conversation_id: body.conversation_id });
    expect(again.body).toMatchObject({ content: `${directory} for again`, usage: USAGE });
    expect(existsSync(directory)).toBe(false);

    sh('touch slow');
    const sleepers = () => docker('top', container).match(/\d +sleep 987$/gm)?.length ?? 0;
    const leaving = new AbortController();
    const left = gateway.complete({ prompt: 'left' }, { signal: leaving.signal }).catch(() => {});
    const late = client.chat.completions.create({ ...chat, timeout_ms: 8000 }).catch((error) => error);
    const waiting = gateway.send('/v1/chat/completions', {
      method: 'POST',
      body: JSON.stringify({ ...chat, stream: true, timeout_ms: 8000 }),
    });
    await expect.poll(sleepers, PATIENTLY).toBe(3);
    leaving.abort();
    await left;
    expect(await late).toMatchObject({ status: 400, code: 'timed_out' });
    expect(await (await waiting).text()).toMatch(/^: working\n\ndata: {"error":.*"timed_out"}}\n\n$/);
    await expect.poll(sleepers, PATIENTLY).toBe(0);
    // The client did not repeat the turn that ran out of time.
    const states = (await gateway.get('/runs')).body.runs.map(({ state }) => state);
    expect(states.sort()).toEqual(['cancelled', ...Array(4).fill('succeeded'), 'timed-out', 'timed-out']);

    const health = async () => (await fetch(`${gateway.url}/health`)).text();
    await expect.poll(health, PATIENTLY).toBe('{"status":"ok"}');
    docker('rm', '--force', container);
    await expect.poll(health, PATIENTLY).toBe('{"status":"unavailable"}');

    expect(statSync(gateway.tokenFile).mode & 0o777).toBe(0o600);
    expect(JSON.stringify(gateway.output)).not.toContain(gateway.token);
  });
});

it('goes on with a conversation by its id, declines approvals, and fails on no answer', async () => {
  const host = makeHost();
  const cwd = host.write({ 'one/keep': '', 'two/keep': '' }).replace('/keep', '');
  const escalation = { sandbox_permissions: 'require_escalated', justification: 'May I?' };
  const steps = [
    { run: 'touch forbidden', arguments: escalation, status: 'any' },
    { say: 'Noted.', expect: 'Be brief.' },
    { say: 'Plum.', expect: 'The word is plum.' },
    { say: '' },
    { fail: 'The model is down.' },
  ];
  const args = [...LOCAL, '--sandbox', 'read-only', ...fixture(host, steps), '.', '../two'];
  const gateway = await startGateway(host, args, { cwd });

  const messages = [{ role: 'user', content: 'The word is plum.' }];
  const { body } = await gateway.complete({ messages, system_prompt: 'Be brief.' });
  expect(body).toMatchObject({ content: 'Noted.', declined: [expect.stringContaining('touch forbidden')] });
  expect((await gateway.get(`/runs/${body.run_id}`)).body.declined).toEqual(body.declined);
  expect(existsSync(`${cwd}/forbidden`)).toBe(false);

  const next = { prompt: 'Which word?', conversation_id: body.conversation_id };
  const unknown = { status: 404, body: { code: 'conversation_not_found' } };
  expect(await gateway.complete({ ...next, workspace: 'two' })).toMatchObject(unknown);
  expect(await gateway.complete({ ...next, conversation_id: crypto.randomUUID() })).toMatchObject(unknown);
  // Codex unloads the conversation, so the next turn reads it from disk.
  const claim = `${host.home}/.local/state/codex-devpod/open-v1/${body.conversation_id}.json`;
  await expect.poll(() => existsSync(claim), PATIENTLY).toBe(false);
  const remembered = { content: 'Plum.', conversation_id: body.conversation_id, usage: { input_tokens: 100 } };
  expect((await gateway.complete(next)).body).toMatchObject(remembered);

  expect(await gateway.complete(next)).toMatchObject({ status: 400, body: { code: 'no_answer' } });
  const failed = await gateway.complete(next);
  expect(failed).toMatchObject({ status: 400, body: { error: expect.stringContaining('The model is down.') } });
  expect(failed.headers.get('x-should-retry')).toBe('false');
});

it("finishes a dead gateway's queued run, and keeps its token from commands", async () => {
  const host = makeHost();
  const cwd = host.write({ 'app/slow': '' }).replace('/slow', '');
  const run = 'if rm slow; then sleep 60; fi >/dev/null 2>&1; echo "token: ${CODEX_GATEWAY_TOKEN-none}"';
  const args = [...LOCAL, ...FULL_ACCESS, '--parallel', '1', ...fixture(host, [{ run }], { repeat: true })];
  const env = { CODEX_GATEWAY_TOKEN: 'a-token-of-my-own', CODEX_GATEWAY_EXTRA_ARGS: '-m  some-model' };
  const first = await startGateway(host, args, { cwd, env });
  for (const prompt of ['one', 'two']) first.complete({ prompt }).catch(() => {});
  await expect.poll(() => existsSync(`${cwd}/slow`), PATIENTLY).toBe(false);
  await expect.poll(async () => (await first.get('/runs')).body.runs.length, PATIENTLY).toBe(2);
  first.child.kill('SIGKILL');
  await first.done;

  const second = await startGateway(host, args, { cwd, env });
  const adopted = { state: 'succeeded', answer: 'token: none' };
  await expect.poll(async () => (await second.get('/runs/2')).body, PATIENTLY).toMatchObject(adopted);

  host.write({ 'app/slow': '' });
  const cut = second.complete({ prompt: 'three' });
  await expect.poll(() => existsSync(`${cwd}/slow`), PATIENTLY).toBe(false);
  second.child.kill('SIGINT');
  expect(await cut).toMatchObject({ status: 400, body: { code: 'interrupted' } });
  await second.done;
  expect((await runsOf(host)).map(({ state }) => state)).toEqual(['interrupted', 'succeeded', 'interrupted']);
  expect(existsSync(second.tokenFile)).toBe(false);
  const rollouts = (await host.run('find', [host.codexHome, '-name', 'rollout-*'])).stdout.trim().split('\n');
  expect(readFileSync(rollouts[0], 'utf8')).toContain('"model":"some-model"');
});

it.each([
  [{ CODEX_GATEWAY_TIMEOUT_MS: '2m' }, 'CODEX_GATEWAY_TIMEOUT_MS cannot be "2m"'],
  [{ CODEX_GATEWAY_TOKEN: 'short' }, 'must be 16 or more'],
  [{ CODEX_GATEWAY_EXTRA_ARGS: '--json' }, 'cannot pass --json'],
])('does not start with %j', async (env, message) => {
  const { status, stderr } = await makeHost().cli(['serve', ...LOCAL, '--gateway-port', '0'], { env });
  expect(stderr).toContain(message);
  expect(status).not.toBe(0);
});
