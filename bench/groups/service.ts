import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from '../../lib/runs/queue.ts';
import type { Launch } from '../../lib/runs/run.ts';
import { Store } from '../../lib/store/database.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { CLI, type Host, makeHost } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { inTime, interleave, notDone, timeProgram } from '../measure.ts';
import type { Row } from '../table.ts';

const TRIGGERS = 50;
const RUNS = 1_000_000;
const IDLE_MS = 20_000;
const LAUNCH: Launch = { key: 'bench', name: 'bench', request: { runtime: 'auto' }, settings: {} };

/**
 * Ours: commands and the service's start with a history of 1,000,000 runs; an idle service.
 * Baseline: the same after one run.
 */
export const service: Group = {
  needsDocker: false,
  async measure() {
    const [full, empty] = [hostWithHistory(RUNS), hostWithHistory(1)];
    const compared = async (path: string, time: (host: Host) => Promise<number>): Promise<Row> => ({
      ...{ path: `${path}, after 1,000,000 runs`, baseline: 'after one run', unit: 'ms', target: { atMost: 1.5 } },
      ...(await interleave({ ours: () => time(full), theirs: () => time(empty) }, { runs: 9 })),
    });
    const command = (args: string[], expected: string) => (host: Host) =>
      timeProgram(host, [process.execPath, CLI, ...args], expected);
    return [
      await compared('`runs`', command(['runs'], 'succeeded')),
      await compared('`runs show`', command(['runs', 'show', '1'], 'All is well')),
      await compared('`trigger list`', command(['trigger', 'list'], `Job ${TRIGGERS - 1}`)),
      await compared('service start', (host) => withService(host, (_pid, startMs) => Promise.resolve(startMs))),
      ...(process.platform === 'linux' ? [await withService(full, idleRow)] : []),
    ];
  },
};

/** Fifty triggers that are not due for hours, and a history of their runs. */
function hostWithHistory(runs: number): Host {
  const host = makeHost();
  const queue = new Queue(new Store(`${host.home}/.local/state/codex-devpod/automation.sqlite`));
  const schedule = {
    mode: 'daily',
    time: new Date(Date.now() - 3_600_000).toISOString().slice(11, 16),
    timezone: 'UTC',
  };
  for (let index = 0; index < TRIGGERS; index++)
    new Triggers(queue).create({
      id: `job${index}`,
      title: `Job ${index}`,
      prompt: 'go',
      schedule,
      launch: LAUNCH,
      creator: 'user',
    });
  queue.store.run(
    `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $runs)
     INSERT INTO runs (cause, source, title, uniqueKey, launch, retries, timeoutMs, state, queuedAt, startedAt, endedAt, prompt, answer)
     SELECT 'trigger', 'trigger:job' || (n % ${TRIGGERS}), 'Job', 'slot ' || n, $launch, 0, 60000, 'succeeded', $now, $now, $now,
       'List the outdated packages.', 'All is well.' FROM numbers`,
    { runs, launch: JSON.stringify(LAUNCH), now: Date.now() },
  );
  queue.store.close();
  return host;
}

async function withService<Result>(
  host: Host,
  work: (pid: number, startMs: number) => Promise<Result>,
): Promise<Result> {
  const startedAt = performance.now();
  const { child, output, done } = host.startCli(['service', 'run']);
  await inTime(Promise.race([done, new Promise((resolve) => child.stderr.once('data', resolve))]), 'the service');
  if (!output.stderr.includes('is running, as')) throw notDone(`The service did not start:\n${output.stderr}`);
  const result = await work(child.pid ?? 0, performance.now() - startedAt);
  child.kill();
  await done;
  return result;
}

async function idleRow(pid: number): Promise<Row> {
  const row: Row = {
    ...{ path: `CPU of an idle service with ${TRIGGERS} triggers`, baseline: 'the time that passed', unit: 'ms' },
    ...{ ours: [], theirs: [], target: { atMost: 0.01 } },
  };
  for (let sample = 0; sample < 3; sample++) {
    const [usedBefore, startedAt] = [cpuMs(pid), performance.now()];
    await sleep(IDLE_MS);
    row.ours.push(cpuMs(pid) - usedBefore);
    row.theirs.push(performance.now() - startedAt);
  }
  return row;
}

/** User and system time of all its threads. Linux counts them in hundredths of a second. */
function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1)?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
