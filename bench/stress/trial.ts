import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listRuns } from '../../lib/runs/history.ts';
import type { Run } from '../../lib/runs/run.ts';
import { Store } from '../../lib/store/database.ts';
import { onTestFinished } from '../scope.ts';
import { audit, filesOf } from './audit.ts';
import { unsoundLines } from './daemon.ts';
import { Dice } from './dice.ts';
import { readGauges } from './gauges.ts';
import { growthIn, type Reading } from './growth.ts';
import { killSomething } from './kills.ts';
import type { Finding, Ledger } from './ledger.ts';
import { addTriggers, clientOf, disableTriggers, dropFile } from './load.ts';
import { processesIn, processesInContainer } from './processes.ts';
import { type Rig, WATCHED } from './rig.ts';

const REQUEST_EVERY_MS = 6000;
const FILE_EVERY_MS = 4000;
const SAMPLES = 200;
const SHORTEST_SAMPLING_MS = 3000;
const DRAIN_LIMIT_MS = 120_000;
/** What docs/outages.md allows the processes of a killed session. */
const LEFTOVER_LIMIT_MS = 45_000;

export interface Settings {
  minutes: number;
  seed: string;
  killEverySeconds: number;
}

export interface Result {
  findings: Finding[];
  ledger: Ledger;
  runs: Run[];
  samples: Reading[][];
  historyBytes: number;
}

export async function runTrial(rig: Rig, settings: Settings): Promise<Result> {
  const ledger: Ledger = { requests: [], files: [], schedules: [], kills: [] };
  const daemons = Object.values(rig.daemons);
  await addTriggers(rig, ledger);
  await Promise.all(daemons.map((daemon) => daemon.start()));
  const samples = await applyLoad(rig, ledger, settings);
  await disableTriggers(rig, ledger);

  const history = path.join(rig.stateFolder, 'automation.sqlite');
  const store = new Store(history);
  onTestFinished(() => store.close());
  const allRuns = (): Run[] => listRuns(store, { limit: -1 });
  await untilNone(DRAIN_LIMIT_MS, () => {
    const runs = allRuns();
    if (runs.some(({ endedAt }) => endedAt === undefined)) return ['Runs are unfinished'];
    const reported = new Set(runs.flatMap(filesOf));
    const waiting = ledger.files.filter((file) => !reported.has(file));
    // Files that arrived while a command ran may be held back for minutes, unless an ordinary event comes.
    if (waiting.length > 0) for (const folder of WATCHED) dropFile(rig, ledger, folder);
    return waiting;
  });
  await Promise.all(daemons.map((daemon) => daemon.stop()));
  await rig.cli('service', 'stop', '--yes');

  const leftovers = await untilNone(LEFTOVER_LIMIT_MS, async () => {
    const inContainers = await Promise.all(Object.values(rig.containers).map(processesInContainer));
    return [...processesIn(rig.host.root), ...inContainers.flat().map(({ name }) => `${name}, in a container`)];
  });
  const runs = allRuns();
  const log = readFileSync(path.join(rig.stateFolder, 'service-v1/log'), 'utf8').split('\n');
  const starts = String(daemons.flatMap(({ logs }) => logs).length);
  const findings = [
    ...audit(ledger, runs, readFileSync(path.join(rig.data, 'effects'), 'utf8').match(/.+/g) ?? []),
    { check: 'Starts: no crash or warning', measured: starts, faults: daemons.flatMap(({ faults }) => faults) },
    { check: "Services' log: no crash or warning", measured: String(log.length), faults: unsoundLines(log) },
    { check: 'Processes left at the end', measured: String(leftovers.length), faults: leftovers },
    ...growthIn(samples),
  ];
  return { findings, ledger, runs, samples, historyBytes: statSync(history).size };
}

async function applyLoad(
  rig: Rig,
  ledger: Ledger,
  { minutes, seed, killEverySeconds }: Settings,
): Promise<Reading[][]> {
  const endsAt = performance.now() + minutes * 60_000;
  const repeat = async (activity: string, meanMs: number, act: (dice: Dice) => unknown): Promise<void> => {
    const dice = new Dice(seed, activity);
    for (let waitMs = 0; performance.now() + waitMs < endsAt; waitMs = dice.below(2 * meanMs)) {
      await sleep(waitMs);
      await act(dice);
    }
  };
  const { calmGateway, steadyGateway, serve } = rig.daemons;
  const samples: Reading[][] = [];
  const requests: Promise<void>[] = [];
  await Promise.all([
    ...[calmGateway, steadyGateway, serve].map((gateway) => {
      const send = clientOf(rig, ledger, gateway);
      // Now and then more than run at once, so that kills also find requests in the queue.
      const counts = gateway === calmGateway ? [1, 2, 3] : [1, 1, 1, 1, 1, 1, 1, 6];
      return repeat(gateway.name, REQUEST_EVERY_MS, (dice) =>
        requests.push(...Array.from({ length: dice.pick(counts) }, () => send(dice))),
      );
    }),
    repeat('files', FILE_EVERY_MS, (dice) => dropFile(rig, ledger, dice.pick(WATCHED))),
    repeat('kills', killEverySeconds * 1000, (dice) => killSomething(rig, ledger, dice)),
    repeat('samples', Math.max(SHORTEST_SAMPLING_MS, (minutes * 60_000) / SAMPLES), async () =>
      samples.push(await readGauges(rig)),
    ),
  ]);
  await Promise.all(requests);
  return samples;
}

/** Gives what is still there when the time is up. */
async function untilNone(limitMs: number, look: () => string[] | Promise<string[]>): Promise<string[]> {
  const endsAt = performance.now() + limitMs;
  for (;;) {
    const found = await look();
    if (found.length === 0 || performance.now() > endsAt) return found;
    await sleep(3000);
  }
}
