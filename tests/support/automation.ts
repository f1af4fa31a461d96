import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { Queue } from '../../lib/runs/queue.ts';
import { Worker } from '../../lib/runs/worker.ts';
import { Store } from '../../lib/store/database.ts';

export const LAUNCH = { key: 'test', name: 'test', request: { runtime: 'auto' }, settings: {} };

/** The host's real store, closed when the test ends. */
export function openQueue(host) {
  const store = new Store(`${host.home}/.local/state/codex-devpod/automation.sqlite`);
  onTestFinished(() => store.close());
  return new Queue(store);
}

export function newRun(prompt, more = {}) {
  return { cause: 'gateway', source: 'test', title: prompt, prompt, launch: LAUNCH, timeoutMs: 60_000, ...more };
}

let conversations = 0;

/** A worker whose turns are `answer(request)` in place of Codex's, for tests of what is around a turn. */
export function startWorker(
  queue,
  {
    answer = ({ prompt }) => sleep(5, prompt),
    open = () => {},
    resume = (threadId) => threadId,
    parallel = 4,
    adopts = () => true,
  } = {},
) {
  const client = {
    open: async (threadId) => (threadId ? resume(threadId) : `conversation-${++conversations}`),
    release() {},
    run: async (request) => ({ status: 'completed', answer: await answer(request), usage: {}, declined: [] }),
  };
  const server = { endSignal: new AbortController().signal, call: async () => ({}) };
  const bridge = { remote: { server, workspace: {}, liveServer: async () => server } };
  const use = async (launch, work) => (await open(launch), work({ bridge, client, isCurrent: true }));
  const bridges = { use, check: use, hold: () => () => {}, close: async () => {} };
  const worker = new Worker(queue, bridges, { parallel, adopts });
  onTestFinished(() => worker.close());
  worker.start();
  return worker;
}

/** The runs that the built CLI lists, oldest first. */
export async function runsOf(host, ...args) {
  return JSON.parse((await host.cli(['runs', '--json', '--limit', '10000', ...args])).stdout).reverse();
}
