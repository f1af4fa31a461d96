import { statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { cancelRun } from '../../lib/runs/by-hand.ts';
import { listRuns, pruneHistory } from '../../lib/runs/history.ts';
import { serviceAdopts } from '../../lib/service/service.ts';
import { Store } from '../../lib/store/database.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { birthOf } from '../../lib/system/liveness.ts';
import { newRun, openQueue, runsOf, startWorker } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';

const DEAD_OWNER = '1 an earlier boot';
const all = (queue) => listRuns(queue.store, { limit: 1000 }).reverse();
const states = (queue) => all(queue).map(({ state }) => state);

it("runs a lane's runs in order in one conversation, and others beside them up to the limit", async () => {
  const queue = openQueue(makeHost());
  const running = new Set();
  const started = [];
  let most = 0;
  const answer = async ({ prompt, threadId }) => {
    expect(running.has(threadId)).toBe(false);
    most = Math.max(most, running.add(threadId).size);
    started.push(prompt);
    await sleep(30);
    running.delete(threadId);
  };
  const worker = startWorker(queue, { answer, parallel: 3 });
  const runs = [1, 2, 3, 4].flatMap((n) => [newRun(`a${n}`, { lane: 'a' }), newRun(`free${n}`), newRun(`free${n}`)]);
  const ended = await Promise.all(runs.map((run) => worker.ending(worker.submit(run))));
  expect(ended.map(({ state }) => state)).toEqual(runs.map(() => 'succeeded'));
  expect(started.filter((prompt) => prompt.startsWith('a'))).toEqual(['a1', 'a2', 'a3', 'a4']);
  expect(new Set(ended.map(({ conversationId }) => conversationId)).size).toBe(9);
  expect(most).toBe(3);

  const byId = [ended[0], ended[0], ended[1], ended[1]].map(({ conversationId }) => newRun('more', { conversationId }));
  const more = await Promise.all(
    [newRun('a5', { lane: 'a' }), ...byId].map((run) => worker.ending(worker.submit(run))),
  );
  expect(more.map(({ state }) => state)).toEqual(more.map(() => 'succeeded'));
});

it('records a key once, whether its run was queued or skipped', () => {
  const queue = openQueue(makeHost());
  queue.skip(newRun('late', { uniqueKey: 'slot 1' }), 'Too late');
  const ids = ['slot 1', 'slot 2', 'slot 2'].map((uniqueKey) => queue.add(newRun('due', { uniqueKey })));
  expect(ids.map(Boolean)).toEqual([false, true, false]);
  expect(states(queue)).toEqual(['skipped', 'queued']);
});

it("marks a dead process's run interrupted, and repeats it, in its place, only if it has a retry", async () => {
  const queue = openQueue(makeHost());
  for (const run of [newRun('once'), newRun('twice', { lane: 'a', retries: 1 })]) {
    queue.start(queue.get(queue.add(run, DEAD_OWNER)), `stored ${run.prompt}`, run.lane !== undefined);
  }
  queue.add(newRun('behind', { lane: 'a' }), DEAD_OWNER);
  const started = [];
  startWorker(queue, { answer: ({ prompt, threadId }) => void started.push(`${prompt} in ${threadId}`) });
  await expect.poll(() => states(queue), PATIENCE).toEqual(['interrupted', 'interrupted', 'succeeded', 'succeeded']);
  expect(started).toEqual(['twice in stored twice', 'behind in stored twice']);
  expect(all(queue)[3].retryOf).toBe(2);
});

it.each([
  ['has no birth and has ended', '99999999 undefined'],
  ['has no birth, and whose id is in use', `${process.ppid} undefined`],
  ['has lost its id to another process', `${process.ppid} ${birthOf(process.ppid)}0`],
])('takes over the runs of an owner that %s', async (_, owner) => {
  const queue = openQueue(makeHost());
  queue.start(queue.get(queue.add(newRun('started', { retries: 1 }), owner)), 'stored', false);
  queue.add(newRun('waiting'), owner);
  expect((await cancelRun(queue, queue.add(newRun('unwanted'), owner))).state).toBe('cancelled');
  startWorker(queue);
  await expect.poll(() => states(queue), PATIENCE).toEqual(['interrupted', 'succeeded', 'cancelled', 'succeeded']);
});

it("runs a turn for the worker's own caller, whoever woke it", async () => {
  const queue = openQueue(makeHost());
  const as = (name, work) => actFor({ ...caller(), env: { NAME: name } }, work);
  const worker = as('owner', () => startWorker(queue, { answer: () => caller().env.NAME }));
  expect((await worker.ending(as('guest', () => worker.submit(newRun('go'))))).answer).toBe('owner');
});

it("leaves a living process's runs, and those that it does not adopt, alone", async () => {
  const queue = openQueue(makeHost());
  queue.add(newRun('theirs'), `${process.ppid} ${birthOf(process.ppid)}`);
  queue.add(newRun('foreign', { source: 'other' }));
  const id = queue.add(newRun('orphan'), DEAD_OWNER);
  await startWorker(queue, { adopts: ({ source }) => source === 'test' }).ending(id);
  expect(states(queue)).toEqual(['queued', 'queued', 'succeeded']);
});

it('keeps the runs of two workers in one process apart, and frees those of one that has ended', async () => {
  const queue = openQueue(makeHost());
  const first = startWorker(queue, { open: () => Promise.reject(new Error('The engine is down')) });
  const second = startWorker(queue);
  const id = first.submit(newRun('first'));
  await expect.poll(() => queue.get(id).postponements, PATIENCE).toBe(1);
  queue.store.run('UPDATE runs SET notBefore = 0');
  await second.ending(second.submit(newRun('second')));
  const ownerOf = () => queue.store.one('SELECT owner FROM runs WHERE id = ?', id).owner;
  // Version 0.1.0 takes a run with any other owner for an orphan.
  expect([states(queue), ownerOf()]).toEqual([['queued', 'succeeded'], `${process.pid} ${birthOf(process.pid)}`]);
  const ending = second.ending(id);
  await first.close();
  expect(ownerOf()).toBe('ended');
  expect((await ending).answer).toBe('first');
});

it("lets the service take a dead gateway's run only where it holds up a trigger's conversation", async () => {
  const queue = openQueue(makeHost());
  const first = queue.get(queue.add(newRun('first', { cause: 'trigger', lane: 'trigger:a' })));
  queue.start(first, 'shared', true);
  queue.finish(first.id, { state: 'succeeded' });
  for (const conversationId of [undefined, 'other', 'shared'])
    queue.add(newRun('asked', { conversationId }), DEAD_OWNER);
  const behind = queue.add(newRun('second', { cause: 'trigger', lane: 'trigger:a' }));
  await startWorker(queue, { adopts: serviceAdopts }).ending(behind);
  expect(states(queue)).toEqual(['succeeded', 'queued', 'queued', 'succeeded', 'succeeded']);
});

it('keeps runs, in order, while their workspace is down', async () => {
  const queue = openQueue(makeHost());
  const open = vi.fn().mockRejectedValueOnce(new Error('The engine is down'));
  const worker = startWorker(queue, { open });
  const ids = ['first', 'second'].map((prompt) => worker.submit(newRun(prompt, { lane: 'a' })));
  await expect.poll(() => queue.get(ids[0])).toMatchObject({ state: 'queued', error: 'The engine is down' });
  const [first, second] = await Promise.all(ids.map((id) => worker.ending(id)));
  expect(first).toMatchObject({ state: 'succeeded', answer: 'first' });
  expect(first.startedAt - first.queuedAt).toBeGreaterThanOrEqual(1000);
  expect([first.error, second.startedAt >= first.endedAt, open.mock.calls.length]).toEqual([undefined, true, 3]);
});

it('drops finished runs after 90 days, and never an unfinished one', () => {
  const queue = openQueue(makeHost());
  queue.add(newRun('waiting'));
  queue.skip(newRun('old'), 'Too late');
  const inDays = (days) => (pruneHistory(queue.store, Date.now() + days * 86_400_000), states(queue));
  expect([inDays(89), inDays(91)]).toEqual([['queued', 'skipped'], ['queued']]);
});

it('lists many long runs, and drops only as many as make the history too large', async () => {
  const host = makeHost();
  const queue = openQueue(host);
  queue.store.transaction(() => {
    for (let count = 0; count < 300; count++) queue.skip(newRun('long', { prompt: 'x'.repeat(10_000) }), 'Too late');
  });
  const idsOf = (runs) => runs.map(({ id }) => id);
  expect(idsOf(await runsOf(host))).toEqual(idsOf(all(queue)));
  expect(idsOf(await runsOf(host, '--limit', '70', '--before', '201'))).toEqual(idsOf(all(queue)).slice(130, 200));
  expect(await runsOf(host, '--state', 'failed')).toEqual([]);
  while (pruneHistory(queue.store, Date.now(), 3e6));
  expect(all(queue)).toHaveLength(250);
});

it('says that an answer was cut', () => {
  const queue = openQueue(makeHost());
  const id = queue.add(newRun('go'));
  queue.finish(id, { state: 'succeeded', answer: 'x'.repeat(2 ** 20 + 7) });
  expect(queue.get(id).answer.slice(2 ** 20)).toBe('\n[Cut: 7 more characters are in the conversation.]');
});

it('prunes the history at its start and each night, also after a sleep through the night', async () => {
  vi.useFakeTimers({ now: new Date(2027, 4, 1, 4, 10), toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const queue = openQueue(makeHost());
  const addOldRun = () => (queue.skip(newRun('old'), 'Too late'), queue.store.run('UPDATE runs SET endedAt = 0'));
  addOldRun();
  const worker = startWorker(queue);
  expect(states(queue)).toEqual([]);
  for (const [sleptHours, awakeHours] of [
    [0, 1],
    [30, 24],
  ]) {
    addOldRun();
    vi.setSystemTime(Date.now() + sleptHours * 3_600_000);
    await vi.advanceTimersByTimeAsync(awakeHours * 3_600_000);
    await expect.poll(() => states(queue), PATIENCE).toEqual([]);
  }
  await worker.close();
});

it('keeps its store private, and refuses one that is damaged or newer, unchanged', () => {
  const file = `${makeHost().root}/state/store.sqlite`;
  const store = new Store(file);
  expect(['', '-wal', '-shm'].map((side) => statSync(file + side).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  store.run('PRAGMA user_version = 99');
  store.close();
  expect(() => new Store(file)).toThrow('has format 99');
  writeFileSync(file, 'Not a database, but long enough to have a header. '.repeat(20));
  expect(() => new Store(file)).toThrow(expect.objectContaining({ fix: expect.stringContaining('Move it away') }));
  expect(statSync(file).size).toBe(1000);
});

it('lists and shows runs through the CLI, with their text made harmless', async () => {
  const host = makeHost();
  const queue = openQueue(host);
  const id = queue.add(newRun('Line one\nline \x1b[2Jtwo'));
  queue.finish(id, {
    state: 'failed',
    error: 'The model is down',
    declined: ['rm -rf /'],
    inputTokens: 7,
    cachedInputTokens: 1,
    outputTokens: 2,
  });
  queue.add(newRun('later'));
  expect((await host.cli(['runs'])).stdout).toMatch(
    /^ID +STATE.*\n2 +queued .*later\n1 +failed .*Line one line two\n$/,
  );
  expect((await host.cli(['runs', 'show', '1'])).stdout).toMatch(
    /7 in[^]*The model is down[^]*rm -rf \/[^]*Line one\nline two\n$/,
  );
  expect(await runsOf(host, '--state', 'failed')).toMatchObject([{ id: 1, usage: { outputTokens: 2 } }]);
  expect(await host.cli(['runs', 'show', '3'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no run 3'),
  });
});
