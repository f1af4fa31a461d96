import { expect, it, vi } from 'vitest';
import { RpcError } from '../../lib/codex/rpc.ts';
import { newRun, openQueue, startWorker } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { startPlainCodex } from '../support/plain-codex.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';

it.each([
  new RpcError('failed to load configuration: Model provider `mine` not found'),
  new RpcError('required MCP servers failed to initialize: notes: program not found', -32603),
  new RpcError('model not loaded', -32603),
  new RpcError('no rollout found for thread id of-a-sub-agent'),
  new RpcError('failed to read /prompts/session kept is archived.md'),
  // Codex's words for a conversation that is stored, but no longer in memory.
  new RpcError('thread not found: kept'),
  new Error('no rollout found for thread id kept'),
])("keeps a lane's conversation after: $message", async (error) => {
  const queue = openQueue(makeHost());
  const first = queue.get(queue.add(newRun('first', { lane: 'a' })));
  queue.start(first, 'kept', true);
  queue.finish(first.id, { state: 'succeeded' });
  const worker = startWorker(queue, { resume: vi.fn((id) => id).mockRejectedValueOnce(error) });
  const postponed = vi.fn(() => queue.store.run('UPDATE runs SET notBefore = 0'));
  const id = worker.on('postponed', postponed).submit(newRun('second', { lane: 'a' }));
  await expect.poll(() => queue.get(id).state, PATIENCE).toBe('succeeded');
  expect([queue.get(id).conversationId, queue.conversationOf({ lane: 'a' })]).toEqual(['kept', 'kept']);
  expect(postponed.mock.calls).toMatchObject([[{ error: error.message }]]);
});

it("replaces a trigger's conversation that the real Codex has lost, archived or keeps for another workspace", async () => {
  const host = makeHost();
  host.write({ 'one/file': '', 'other/file': '' });
  const options = [
    '--runtime',
    'local',
    ...FULL_ACCESS,
    ...fixture(host, [{ say: 'Done' }, { say: 'Again' }], { repeat: true }),
  ];
  const schedule = ['--disabled', '--daily', '3:00', '--conversation', 'shared', '--title', 'job'];
  await host.cli(['trigger', 'add', '-w', 'one', ...options, ...schedule, 'go']);
  async function runTrigger() {
    const { status, stdout, stderr } = await host.cli(['trigger', 'run', 'job', '--json']);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout).conversationId;
  }
  const codex = await startPlainCodex(host);
  const losses = [
    (threadId) => codex.call('thread/archive', { threadId }),
    (threadId) => codex.call('thread/delete', { threadId }),
    (threadId) => host.run('find', [host.codexHome, '-name', `rollout-*${threadId}*`, '-delete']),
    () => host.cli(['trigger', 'edit', 'job', '-w', 'other', '--runtime', 'local']),
  ];
  const ids = [await runTrigger()];
  expect(await runTrigger()).toBe(ids[0]);
  for (const lose of losses) {
    await lose(ids.at(-1));
    ids.push(await runTrigger());
  }
  expect(new Set(ids).size).toBe(losses.length + 1);
});
