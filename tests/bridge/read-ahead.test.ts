import { expect, it, onTestFinished, vi } from 'vitest';
import { ReadAhead } from '../../lib/bridge/remote/read-ahead.ts';
import { RpcError } from '../../lib/codex/rpc.ts';

const inProject = (name) => `file:///my%20app/${name}`;
const OPENING = { method: 'fs/getMetadataBatch', params: { paths: [inProject('AGENTS.override.md')], sandbox: null } };
const READ = { id: 7, method: 'fs/readFile', params: { path: inProject('AGENTS.md'), sandbox: null } };

async function afterOpening(answer = async () => ({ dataBase64: 'aGk=' })) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const replies = [];
  const readAhead = new ReadAhead({ directory: '/my app', call: answer }, (reply) => replies.push(reply));
  expect(readAhead.take(OPENING)).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  return { readAhead, replies };
}

it('answers the very same read, once', async () => {
  const { readAhead, replies } = await afterOpening();
  expect([readAhead.take(READ), readAhead.take(READ)]).toEqual([true, false]);
  await vi.advanceTimersByTimeAsync(1);
  expect(replies).toEqual([{ id: 7, result: { dataBase64: 'aGk=' } }]);
});

it('leaves a read to the workspace if its sandbox differs, a command came between, or time has passed', async () => {
  const sandboxed = await afterOpening();
  expect(sandboxed.readAhead.take({ ...READ, params: { ...READ.params, sandbox: {} } })).toBe(false);

  const busy = await afterOpening();
  busy.readAhead.take({ method: 'process/start', params: {} });
  expect(busy.readAhead.take(READ)).toBe(false);

  const late = await afterOpening();
  await vi.advanceTimersByTimeAsync(200);
  expect(late.readAhead.take(READ)).toBe(false);
});

it('does not remember that a file could not be read', async () => {
  const { readAhead } = await afterOpening(() => Promise.reject(new RpcError('No such file', -32004)));
  expect(readAhead.take(READ)).toBe(false);
});
