import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { monitorSettingsOf } from '../../lib/cli/monitor/settings.ts';
import { Monitor } from '../../lib/monitor/monitor.ts';
import { describeMonitors } from '../../lib/monitor/monitors.ts';
import { claimMonitor } from '../../lib/monitor/registry.ts';
import { listRuns } from '../../lib/runs/history.ts';
import { LAUNCH, openQueue, startWorker } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';

export const SOON = { timeout: 30_000, interval: 20 };

export const eventsIn = (prompt) => prompt.match(/^\{"action".*/gm).map((line) => JSON.parse(line));

/** A real folder, store and worker. The workspace sees the folder as /in. */
export function makeFolder(workerOptions = {}) {
  const host = makeHost();
  const folder = path.join(host.root, 'inbox');
  mkdirSync(folder);
  const queue = openQueue(host);
  const worker = startWorker(queue, workerOptions);
  const at = (name) => path.join(folder, name);
  const write = (name, text = 'x') => host.write({ [at(name)]: text });
  const runs = () => listRuns(queue.store, { limit: 10_000 }).reverse();
  const events = () =>
    runs()
      .flatMap(({ prompt }) => eventsIn(prompt))
      .map(({ action, old_path, path, maybe_yours }) =>
        [action, old_path, path, maybe_yours && '?'].filter(Boolean).join(' ').replaceAll('/in/', ''),
      );
  const planOf = (options = {}) => ({
    ...monitorSettingsOf({
      ...{ 'watch-path': folder, 'watch-debounce': '0.03', 'watch-interval': '3600' },
      ...(!options['monitor-prompt'] && { 'watch-template': 'See {path}' }),
      ...options,
    }),
    launch: LAUNCH,
    directory: '/in',
  });
  async function start(options = {}, askedAt = Date.now()) {
    const plan = planOf(options);
    const monitor = new Monitor(worker, plan, claimMonitor(queue.store, plan, askedAt));
    onTestFinished(() => monitor.close());
    await monitor.ready;
    return monitor;
  }
  let marks = 0;
  let checked = 0;
  /** Expects just these new events: a file written after them has its run, and nothing else has come. */
  async function expectEvents(...expected) {
    await expect.poll(() => events().slice(checked), SOON).toEqual(expect.arrayContaining(expected));
    await expect.poll(() => runs().every(({ endedAt }) => endedAt), SOON).toBe(true);
    const mark = `mark${++marks}.wav`;
    write(mark);
    const isMark = (event) => event.includes(mark);
    await expect.poll(() => events().some(isMark) && runs().every(({ endedAt }) => endedAt), SOON).toBe(true);
    const found = events().slice(checked);
    checked += found.length;
    expect(found.filter((event) => !isMark(event)).sort()).toEqual(expected.toSorted());
  }
  const status = () => describeMonitors(queue.store)[0];
  return { host, folder, queue, worker, at, write, runs, events, planOf, start, expectEvents, status };
}
