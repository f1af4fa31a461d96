import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { LIMITS } from '../../gpu-worker/api.ts';
import { JobQueue } from '../../gpu-worker/queue.ts';
import { JobStore } from '../../gpu-worker/store.ts';
import { useWorkers } from './running-worker.ts';

vi.mock('../../gpu-worker/log.ts');
vi.mock('../../gpu-worker/api.ts', async (original) => {
  const api = await original();
  return { ...api, LIMITS: { ...api.LIMITS, unfinishedJobs: 3, keptJobs: 2 } };
});

const data = path.join(useWorkers().root, 'data');
const folders = () => readdirSync(path.join(data, 'jobs'));
const ids = (queue) => queue.all().map(({ id }) => id);

beforeEach(() => rmSync(data, { recursive: true, force: true }));
afterEach(() => vi.useRealTimers());

function restart() {
  rmSync(path.join(data, 'owner'), { force: true });
  return new JobQueue(new JobStore(data));
}

function submit(queue, id) {
  const file = path.join(data, 'scratch/upload');
  writeFileSync(file, id);
  return queue.submit(id, { file, fileName: 'a.wav', checksum: id }, { language: 'auto', prompt: '', temperature: 0 });
}

test('ended jobs go when they are old or too many, and waiting ones never', () => {
  const queue = restart();
  submit(queue, 'waiting');
  for (const id of ['a', 'b', 'c']) queue.end(submit(queue, id), { state: 'completed' });
  expect(ids(queue)).toEqual(['waiting', 'b', 'c']);
  vi.setSystemTime(Date.now() + (LIMITS.keptDays * 24 + 1) * 3600_000);
  expect(ids(restart())).toEqual(['waiting']);
  expect(folders()).toHaveLength(1);
});

test('a full queue refuses only new jobs, and a cancelled job can be sent again', () => {
  const queue = restart();
  const [job] = ['a', 'A', 'b'].map((id) => submit(queue, id));
  expect(() => submit(queue, 'c')).toThrow('3 jobs are waiting');
  expect(submit(queue, 'a')).toBe(job);
  queue.cancel(job);
  expect(submit(queue, 'a').state).toBe('queued');
  expect(ids(queue)).toEqual(['A', 'b', 'a']);
});

test('a job that keeps killing the worker fails, and orderly stops do not count', () => {
  let queue = restart();
  submit(queue, 'a');
  for (const isOrderly of [true, false, true, false, true, false]) {
    expect(queue.take().job.id).toBe('a');
    if (isOrderly) queue.putBack();
    queue = restart();
  }
  expect(queue.get('a')).toMatchObject({ state: 'failed', failure: { code: 'engine-crashed' } });
});

test('a record of another version is left alone', () => {
  submit(restart(), 'a');
  const record = path.join(data, 'jobs', folders()[0], 'job.json');
  writeFileSync(record, readFileSync(record, 'utf8').replace('"version":1', '"version":2'));
  expect(ids(restart())).toEqual([]);
  expect(readdirSync(path.dirname(record)).sort()).toEqual(['audio', 'job.json']);
});
