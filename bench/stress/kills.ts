import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../../lib/system/processes.ts';
import type { Dice } from './dice.ts';
import type { Kill, Ledger } from './ledger.ts';
import { appServersOf, engine } from './processes.ts';
import type { Rig } from './rig.ts';

export const VICTIMS: Kill['victim'][] = ['link', 'container', 'app-server', 'service', 'serve', 'monitor'];
const LONGEST_OUTAGE_MS = 5000;

export async function killSomething(rig: Rig, { kills }: Ledger, dice: Dice): Promise<void> {
  const { daemons } = rig;
  const [victim, outageMs] = [dice.pick(VICTIMS), dice.below(LONGEST_OUTAGE_MS)];
  const { steady, others } = rig.services();
  const owner = dice.pick([steady, ...others]);
  const at = Date.now();
  if (victim === 'link') {
    rig.cutLinks(outageMs);
  } else if (victim === 'container') {
    await engine('kill', rig.containers.rough);
    await sleep(outageMs);
    await engine('start', rig.containers.rough);
  } else if (victim === 'app-server') {
    const servers = appServersOf(owner);
    if (servers.length === 0) return;
    // One may have ended since, which `process.kill` would throw for.
    await run('kill', ['-KILL', ...servers.map(String)]);
  } else {
    daemons[victim].kill();
    if (victim === 'service') await run('kill', ['-KILL', ...others.map(String)]);
  }
  kills.push({ victim, at, until: Date.now() });
}
