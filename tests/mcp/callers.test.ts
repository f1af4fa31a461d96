// One process serves packs to several callers, and none may get another's variables, folder or streams.
import { once } from 'node:events';
import { createServer } from 'node:net';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, it, onTestFinished, vi } from 'vitest';
import { actFor, caller } from '../../lib/system/caller.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { serveOverStdio } from '../../mcp/frame/stdio.ts';
import { openToolbox } from '../../mcp/frame/toolbox.ts';
import { packsNamed } from '../../mcp/packs/choice.ts';
import { request } from '../../mcp/packs/opencpn/rest.ts';
import { makeHost } from '../support/host.ts';
import { serveStandIn } from '../support/stand-in.ts';

const { signal } = new AbortController();

function callerWith(variables, more = {}) {
  return { ...caller(), env: { ...makeHost().env, ...variables }, ...more };
}

/** Opens a pack for `other`, and calls its tools from outside that caller's context. */
async function openFor(other, pack, host = {}) {
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const toolbox = await actFor(other, () => openToolbox(packsNamed([pack]), { cleanup, ...host }));
  return async (name, input = {}, _meta = undefined) =>
    (await toolbox.call({ name, arguments: input, _meta }, signal)).content[0].text;
}

it("serves on the caller's streams, with the caller's keys", async () => {
  vi.stubEnv('AGENT_CHAT_MODEL', 'of-the-process');
  onTestFinished(() => vi.unstubAllEnvs());
  const [stdin, stdout, cleanup] = [new PassThrough(), new PassThrough(), new Cleanup()];
  onTestFinished(() => cleanup.run());
  const other = callerWith({ AGENT_CHAT_MODEL: 'of-the-caller' }, { stdio: { stdin, stdout } });
  const served = actFor(other, () => serveOverStdio(packsNamed(['agents']), { cleanup }));
  await vi.waitUntil(() => stdin.readableFlowing, { timeout: 20_000 });
  stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'check_env' } })}\n`);
  expect(String(await once(stdout, 'data'))).toContain('of-the-caller');
  stdin.end();
  await served;
});

it("sends Anthropic the caller's custom headers, and not the process's", async () => {
  let sent;
  const { url } = await serveStandIn(({ headers }) => (sent = headers) && { json: { data: [], has_more: false } });
  vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'X-Process: secret').stubEnv('ANTHROPIC_BASE_URL', url);
  onTestFinished(() => vi.unstubAllEnvs());
  const variables = { ANTHROPIC_API_KEY: 'a-key', ANTHROPIC_BASE_URL: url, ANTHROPIC_CUSTOM_HEADERS: 'X-Own: a:b' };
  const call = await openFor(callerWith(variables), 'agents');
  await call('list_anthropic_models');
  expect(sent['x-own']).toBe('a:b');
  expect(sent).not.toHaveProperty('x-process');
});

it("reads a relative file from the caller's folder", async () => {
  const file = makeHost().write({ 'cities.json': '{"Atlantis": "Europe/Oslo"}' });
  const other = callerWith({ TIME_TOOL_CITY_DB: 'cities.json' }, { cwd: () => path.dirname(file) });
  const call = await openFor(other, 'time');
  expect(await call('time_now', { location: 'Atlantis' })).toContain('"timezone":"Europe/Oslo"');
});

it("does not make a request to one OpenCPN wait for another's answer", async () => {
  const requestTo = async (onConnection) => {
    const server = createServer(onConnection).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const other = callerWith({ OPENCPN_REST_BASE: `127.0.0.1:${server.address().port}` });
    return { answer: actFor(other, () => request('get-version', { signal })).catch(() => 'failed') };
  };
  const held = [];
  const silent = await requestTo((socket) => held.push(socket));
  await vi.waitUntil(() => held.length > 0, { timeout: 20_000 });
  const hangingUp = await requestTo((socket) => socket.destroy());
  expect(await Promise.race([silent.answer.then(() => 'waited'), hangingUp.answer])).toBe('failed');
  for (const socket of held) socket.destroy();
  await silent.answer;
});

it("asks for a call's permissions with its conversation and its sandbox", async () => {
  const refuse = vi.fn(() => {
    throw new Error('Refused.');
  });
  const host = { workspace: { key: 'k', name: 'n' }, fileAccessOf: refuse, authorityOf: refuse };
  const meta = { threadId: 'one', 'x-codex-turn-metadata': { sandbox_mode: 'read-only' } };
  const [files, scheduler] = [
    await openFor(callerWith({}), 'files', host),
    await openFor(callerWith({}), 'scheduler', host),
  ];
  await files('file_stat', { file_path: 'a' }, meta);
  await scheduler('create_trigger', { title: 'T', description: '', prompt_text: 'P', schedule_mode: 'daily' }, meta);
  const origin = { conversationId: 'one', sandbox: 'read-only' };
  expect(refuse.mock.calls).toMatchObject([[origin], [origin]]);
});
