import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runRemote } from '../../lib/bridge/remote/command.ts';
import { Failure } from '../../lib/system/errors.ts';
import { scriptedExecServer, scriptedProcess, TAG } from '../support/exec-server.ts';

const NO_STRING = { toString: 0, valueOf: 0 };
const FAULT = { code: 'exec-server', message: expect.stringContaining('broke its protocol') };

async function withCommand(onOutput = () => {}) {
  const scripted = await scriptedExecServer();
  const status = runRemote(scripted.server, { argv: ['true'], onOutput }).catch((error) => error);
  await tick();
  const { id, params } = scripted.requests.at(-1);
  return { ...scripted, status, id, processId: params.processId };
}

it.each([
  ['an id that is an object', ({ processId }) => ({ id: NO_STRING, params: { processId } })],
  ['a line that is no JSON', ({ id }) => `{"id":"${id}",`],
  [
    'output that is no text',
    ({ processId }) => ({ method: 'process/output', params: { processId, chunk: NO_STRING } }),
  ],
  ['an exit with no code', ({ processId }) => ({ method: 'process/exited', params: { processId } })],
  ['deep nesting', ({ id }) => `{"id":"${id}","result":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`],
])('ends with a Failure on %s', async (_name, message) => {
  const running = await withCommand();
  running.say(message(running));
  expect(await running.status).toMatchObject(FAULT);
  expect(await running.server.ended).toBeInstanceOf(Failure);
});

it('ends with a Failure when a reader of its output throws', async () => {
  const { say, processId, status } = await withCommand(() => JSON.parse('{'));
  say({ method: 'process/output', params: { processId, stream: 'stdout', chunk: '' } });
  expect(await status).toMatchObject(FAULT);
});

it('refuses a greeting whose version is no text', async () => {
  await expect(scriptedExecServer({ environmentInfo: { executorVersion: NO_STRING } })).rejects.toMatchObject(FAULT);
});

it.each(['many', '99999'])('counts as gone if a new link says that %s bytes arrived', async (count) => {
  const { server } = await scriptedExecServer();
  const loader = scriptedProcess();
  loader.stdout.end(`\n${TAG}\tready\t${count}\n`);
  expect(await server.reattach({ startLoader: async () => loader }, new AbortController().signal)).toBe(false);
});

it('gives well-typed values or a Failure, whatever the workspace writes', async () => {
  const junk = fc.oneof(fc.constant(NO_STRING), fc.jsonValue({ maxDepth: 2 }));
  const orJunk = (...values) => fc.oneof(fc.constantFrom(...values), junk);
  const some = (fields) => fc.record(fields, { requiredKeys: [] });
  const params = some({
    processId: orJunk(`${TAG}-process-1`),
    stream: orJunk('stdout'),
    chunk: orJunk('aGk='),
    exitCode: orJunk(3),
  });
  const message = some({
    id: orJunk(`${TAG}-1`, `${TAG}-marker-1`, 7),
    method: orJunk('process/output', 'process/exited', 'process/closed'),
    params: fc.oneof(params, junk),
    result: junk,
    error: fc.oneof(some({ code: orJunk(1), message: orJunk('no') }), junk),
  });
  const event = fc.record({ method: fc.constantFrom('process/output', 'process/exited', 'process/closed'), params });
  const line = fc.oneof(
    message,
    event,
    fc.string().map((text) => `${text}${TAG}`),
  );
  const property = fc.asyncProperty(fc.array(line, { maxLength: 6 }), async (lines) => {
    const streams = [];
    const { server, say, status } = await withCommand((_bytes, stream) => streams.push(stream));
    for (const one of lines) say(one);
    await tick();
    if (server.isEnded) expect(await server.ended).toMatchObject(FAULT);
    server.end(new Failure('ended', 'The test is over.', { fix: '' }));
    expect(await status).toSatisfy((value) => Number.isInteger(value) || value instanceof Error);
    expect(streams.filter((stream) => typeof stream !== 'string')).toEqual([]);
  });
  await fc.assert(property, { seed: 15, numRuns: 400 });
});

it("passes Codex's messages on as they came, to one relay only, and skips events that it does not know", async () => {
  const { server, say, processId } = await withCommand();
  const passed = [];
  server.relayTo((part) => passed.push(String(part)));
  expect(() => server.relayTo(() => {})).toThrow('Another connection');
  const lines = ['not even JSON', `{"id":4,"result":{"path":"/sessions/${TAG}"}}`];
  for (const line of [...lines, { method: 'process/newer', params: { processId } }]) say(line);
  await tick();
  expect([passed, server.isReachable]).toEqual([lines, true]);
});

it('is unreachable while silent or without a link, but not while we hold its output back', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { server, say, process } = await scriptedExecServer();
  server.setPaused(true);
  vi.advanceTimersByTime(60_000);
  server.setPaused(false);
  vi.advanceTimersByTime(6000);
  expect(server.isReachable).toBe(true);
  vi.advanceTimersByTime(2000);
  await server.untilUnreachable();
  say({ method: 'anything' });
  await tick();
  expect(server.isReachable).toBe(true);
  process.stdout.end();
  await server.untilUnreachable();
  expect([server.isReachable, server.isEnded]).toEqual([false, false]);
});
