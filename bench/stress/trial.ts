import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { listRuns } from '../../lib/runs/history.ts';
import type { Run } from '../../lib/runs/run.ts';
import { Store } from '../../lib/store/database.ts';
import { onTestFinished } from '../scope.ts';
import { audit, filesOf } from './audit.ts';
import { unsoundLines } from './daemon.ts';
import { readGauges } from './gauges.ts';
import { growthIn, type Reading } from './growth.ts';
import { killSomething, VICTIMS } from './kills.ts';
import { type Ledger, noneLeft } from './ledger.ts';
import { addTriggers, clientOf, disableTriggers, dropFile } from './load.ts';
import { paceOf, samplingMsOf, type Settings, untilNone } from './pace.ts';
import { processesIn, processesInContainer } from './processes.ts';
import { type Outcome, tally } from './report.ts';
import { type Rig, WATCHED } from './rig.ts';

const REQUEST_EVERY_MS = 6000;
const FILE_EVERY_MS = 4000;
const DRAIN_LIMIT_MS = 120_000;
/** What docs/outages.md allows the processes of a killed session. */
const LEFTOVER_LIMIT_MS = 45_000;

export async function runTrial(rig: Rig, settings: Settings): Promise<Outcome> {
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
    noneLeft('Processes', leftovers),
    ...growthIn(samples),
  ];
  const notes = [
    `Kills: ${tally(
      ledger.kills.map(({ victim }) => victim),
      VICTIMS,
    )}. Runs: ${tally(runs.map(({ state }) => state))}.`,
    `The history, which grows up to its stated limits, has ${(statSync(history).size / 2 ** 20).toFixed(1)} MB.`,
  ];
  const evidence: Outcome['evidence'] = { 'result.json': JSON.stringify({ findings, ledger, runs, samples }) };
  for (const [role, { logs }] of Object.entries(rig.daemons))
    evidence[`${role}.log`] = logs.map(({ stderr }) => stderr).join('--- next start ---\n');
  return { findings, notes, evidence };
}

async function applyLoad(rig: Rig, ledger: Ledger, settings: Settings): Promise<Reading[][]> {
  const repeat = paceOf(settings);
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
    repeat('kills', settings.killEverySeconds * 1000, (dice) => killSomething(rig, ledger, dice)),
    repeat('samples', samplingMsOf(settings), async () => samples.push(await readGauges(rig))),
  ]);
  await Promise.all(requests);
  return samples;
}
