import path from 'node:path';
import { readText } from '../../../lib/system/files.ts';
import { inTime } from '../../measure.ts';
import { unsoundLines } from '../daemon.ts';
import { growthIn, type Reading } from '../growth.ts';
import { noneLeft } from '../ledger.ts';
import { paceOf, samplingMsOf, type Settings, untilNone } from '../pace.ts';
import { processesIn } from '../processes.ts';
import { type Outcome, tally } from '../report.ts';
import { audit } from './audit.ts';
import { type Client, takeTurn } from './client.ts';
import { commitOnHost } from './commits.ts';
import { editorClient } from './editor.ts';
import { gatherFacts } from './facts.ts';
import { readGauges } from './gauges.ts';
import { killOneOf } from './kills.ts';
import { type Ledger, VICTIMS } from './ledger.ts';
import { machinesOf } from './machines.ts';
import type { WorkRig } from './rig.ts';
import { TaskUser } from './tasks.ts';
import { tuiClient } from './tui.ts';

const TASK_EVERY_MS = 15_000;
const TURN_EVERY_MS = 8000;
const COMMIT_EVERY_MS = 6000;
/** A machine whose removal failed is tried again after five minutes. */
const TIDY_LIMIT_MS = 330_000;
const LEFTOVER_LIMIT_MS = 45_000;

export async function runWorkTrial(rig: WorkRig, settings: Settings): Promise<Outcome> {
  const { host, ledger } = rig;
  if (!rig.cluster) console.error('No task runs on Kubernetes, since there is no cluster. `.ci/cluster` starts one.');
  const clients = [tuiClient(rig), editorClient(rig)];
  // The devcontainer is made before any kill.
  for (const client of clients) await takeTurn(client, ledger);
  const samples = await applyLoad(rig, clients, settings);
  // Each client must still work, and its turn exchanges git once more.
  for (const client of clients) await recover(client, ledger);

  const facts = await gatherFacts(rig);
  const machines = await untilNone(TIDY_LIMIT_MS, () => machinesOf(rig));
  await inTime(host.cli(['service', 'stop', '--yes']), 'service stop');
  const processes = await untilNone(LEFTOVER_LIMIT_MS, () => processesIn(host.root));
  const log = readText(path.join(rig.stateFolder, 'service-v1/log')) ?? '';
  const findings = [
    ...audit(ledger, facts),
    {
      check: "Service's log: no crash or warning",
      measured: String(log.split('\n').length),
      faults: unsoundLines(log.split('\n')),
    },
    noneLeft("Tasks' containers, volumes, copies and pods", machines),
    noneLeft('Processes', processes),
    ...growthIn(samples),
  ];
  const evidence = { 'result.json': JSON.stringify({ findings, ledger, facts, samples }), 'service.log': log };
  return { findings, notes: notesOn(rig), evidence };
}

/** The service is killed only in the first half of the time. The samples are of the second, so that a leak in it shows. */
async function applyLoad(rig: WorkRig, clients: Client[], settings: Settings): Promise<Reading[][]> {
  const repeat = paceOf(settings);
  const halfTime = performance.now() + settings.minutes * 30_000;
  const isLate = (): boolean => performance.now() > halfTime;
  const others = VICTIMS.filter((victim) => victim !== 'service' && (victim !== 'pod' || rig.cluster));
  const user = new TaskUser(rig);
  const samples: Reading[][] = [];
  await Promise.all([
    repeat('tasks', TASK_EVERY_MS, (dice) => user.start(dice)),
    ...clients.map((client) => repeat(client.name, TURN_EVERY_MS, () => takeTurn(client, rig.ledger))),
    repeat('commits', COMMIT_EVERY_MS, () => commitOnHost(rig)),
    repeat('kills of work', settings.killEverySeconds * 1000, (dice) =>
      killOneOf(isLate() ? others : ['service', 'service', ...others], rig, clients, dice),
    ),
    repeat('samples', samplingMsOf(settings), async () => isLate() && samples.push(await readGauges(rig))),
  ]);
  await user.drain();
  return samples;
}

/** The first turn may meet the last kill. */
async function recover(client: Client, ledger: Ledger): Promise<void> {
  await takeTurn(client, ledger);
  if (!ledger.turns.at(-1)?.answer) await takeTurn(client, ledger);
  await client.close();
}

function notesOn({ ledger: { kills, tasks, turns }, cluster }: WorkRig): string[] {
  const closed = tasks.filter(({ ending }) => ending);
  const answered = turns.filter(({ answer }) => answer).map(({ job }) => job.replace(/-.*/, ''));
  return [
    `Kills: ${tally(
      kills.map(({ victim }) => victim),
      VICTIMS,
    )}.`,
    `Tasks closed, of ${tasks.length}: ${tally(closed.map(({ place }) => place))}; ${tally(closed.map(({ ending }) => String(ending)))}.`,
    `Turns answered, of ${turns.length}: ${tally(answered)}.`,
    ...(cluster ? [] : ['Kubernetes was skipped.']),
  ];
}
