import '../caller.ts';
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { Failure, messageOf, usageFailure } from '../../lib/system/errors.ts';
import { requireDocker } from '../needs.ts';
import { endEveryScope, inScope } from '../scope.ts';
import type { Settings } from './pace.ts';
import { keepEvidence, type Outcome, reportOf } from './report.ts';
import { buildRig } from './rig.ts';
import { runTrial } from './trial.ts';
import { buildWorkRig } from './work/rig.ts';
import { runWorkTrial } from './work/trial.ts';

type Trial = (settings: Settings) => Promise<Outcome>;

/** Each builds its rig, and gives the trial to run on it. */
const TRIALS: Record<string, () => Promise<Trial>> = {
  automation: async () => runTrial.bind(undefined, await buildRig()),
  work: async () => runWorkTrial.bind(undefined, await buildWorkRig()),
};
const USAGE = 'Use: npm run stress -- [--minutes 60] [--seed TEXT] [--kill-every SECONDS] [--only automation|work]';
const FAULTS_SHOWN = 5;

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => void endEveryScope().then(() => process.exit(130)));

try {
  const { names, ...settings } = settingsOf(process.argv.slice(2));
  requireDocker();
  console.error(`Stressing for ${settings.minutes} minutes, with seed ${settings.seed}…`);
  await inScope(async () => {
    // Building blocks this process, so no trial starts before every rig is there.
    const trials: [string, Trial][] = [];
    for (const [name, build] of Object.entries(TRIALS)) if (names.includes(name)) trials.push([name, await build()]);
    await Promise.all(
      trials.map(async ([name, trial]) => {
        const outcome = await trial(settings);
        console.log(
          `## The ${name} trial: ${settings.minutes} minutes, seed ${settings.seed}\n\n${reportOf(outcome)}\n`,
        );
        const faults = outcome.findings.flatMap(({ faults }) => faults.slice(0, FAULTS_SHOWN));
        console.error([...faults, `The ledger, runs, samples and logs are in ${keepEvidence(outcome)}.\n`].join('\n'));
        if (faults.length > 0) process.exitCode = 1;
      }),
    );
  });
} catch (error) {
  console.error(error instanceof Failure ? `${error.message}\n${error.fix}` : error);
  // Load may still be under way.
  process.exit(2);
}

function settingsOf(args: string[]): Settings & { names: string[] } {
  const options = {
    minutes: { type: 'string', default: '60' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
    'kill-every': { type: 'string', default: '15' },
    only: { type: 'string' },
  } as const;
  try {
    const { values } = parseArgs({ args, options });
    const number = (name: 'minutes' | 'kill-every'): number => {
      if (Number(values[name]) >= 1 && Number(values[name]) <= 1440) return Number(values[name]);
      throw new RangeError(`--${name} must be a number from 1 to 1440.`);
    };
    const names = Object.keys(TRIALS).filter((name) => name === (values.only ?? name));
    if (names.length === 0) throw new RangeError(`There is no trial named "${values.only}".`);
    return { names, minutes: number('minutes'), seed: values.seed, killEverySeconds: number('kill-every') };
  } catch (error) {
    throw usageFailure(messageOf(error), USAGE);
  }
}
