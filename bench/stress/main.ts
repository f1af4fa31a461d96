import '../caller.ts';
import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { parseArgs } from 'node:util';
import { Failure, messageOf, usageFailure } from '../../lib/system/errors.ts';
import { requireDocker } from '../needs.ts';
import { endEveryScope, inScope } from '../scope.ts';
import { aligned } from '../table.ts';
import { VICTIMS } from './kills.ts';
import { buildRig, type Rig } from './rig.ts';
import { type Result, runTrial, type Settings } from './trial.ts';
import path from 'node:path';

const USAGE = 'Use: npm run stress -- [--minutes 60] [--seed TEXT] [--kill-every SECONDS]';
const FAULTS_SHOWN = 5;

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => void endEveryScope().then(() => process.exit(130)));

try {
  const settings = settingsOf(process.argv.slice(2));
  requireDocker();
  console.error(`Stressing for ${settings.minutes} minutes, with seed ${settings.seed}…`);
  await inScope(async () => {
    const rig = await buildRig();
    const result = await runTrial(rig, settings);
    console.log(reportOf(result, settings));
    const faults = result.findings.flatMap(({ faults }) => faults.slice(0, FAULTS_SHOWN));
    console.error([...faults, `The ledger, runs, samples and logs are in ${keepEvidence(rig, result)}.`].join('\n'));
    process.exitCode = Number(faults.length > 0);
  });
} catch (error) {
  console.error(error instanceof Failure ? `${error.message}\n${error.fix}` : error);
  // Load may still be under way.
  process.exit(2);
}

function settingsOf(args: string[]): Settings {
  const options = {
    minutes: { type: 'string', default: '60' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
    'kill-every': { type: 'string', default: '15' },
  } as const;
  try {
    const { values } = parseArgs({ args, options });
    const number = (name: 'minutes' | 'kill-every'): number => {
      if (Number(values[name]) >= 1 && Number(values[name]) <= 1440) return Number(values[name]);
      throw new RangeError(`--${name} must be a number from 1 to 1440.`);
    };
    return { minutes: number('minutes'), seed: values.seed, killEverySeconds: number('kill-every') };
  } catch (error) {
    throw usageFailure(messageOf(error), USAGE);
  }
}

function reportOf({ findings, ledger, runs, historyBytes }: Result, { minutes, seed }: Settings): string {
  const tally = (kinds: string[], all: string[]): string =>
    kinds.map((kind) => `${kind} ${all.filter((one) => one === kind).length}`).join(', ');
  const [states, victims] = [runs.map(({ state }) => state), ledger.kills.map(({ victim }) => victim)];
  const rows = findings.map(({ check, measured, faults }) => [
    check,
    measured,
    faults.length > 0 ? `**${faults.length} failed**` : 'held',
  ]);
  return [
    aligned(['Check', 'Count, or early → late', 'Result'], rows),
    `${minutes} minutes, seed ${seed}. Kills: ${tally(VICTIMS, victims)}. Runs: ${tally([...new Set(states)].sort(), states)}.`,
    `The history, which grows up to its stated limits, has ${(historyBytes / 2 ** 20).toFixed(1)} MB.`,
  ].join('\n\n');
}

function keepEvidence({ daemons }: Rig, result: Result): string {
  const folder = mkdtempSync(path.join(tmpdir(), 'codex-devpod-stress-'));
  writeFileSync(path.join(folder, 'result.json'), JSON.stringify(result));
  for (const [role, { logs }] of Object.entries(daemons))
    writeFileSync(path.join(folder, `${role}.log`), logs.map(({ stderr }) => stderr).join('--- next start ---\n'));
  return folder;
}
