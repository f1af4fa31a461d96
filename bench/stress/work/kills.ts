import { poll } from '../../../lib/system/poll.ts';
import { run } from '../../../lib/system/processes.ts';
import { childrenOf } from '../../../tests/support/processes.ts';
import type { Dice } from '../dice.ts';
import { appServersOf, nameOf } from '../processes.ts';
import type { Client } from './client.ts';
import type { Victim } from './ledger.ts';
import { ofTasks, podsOfTasks, sidecarsOfTasks } from './machines.ts';
import type { WorkRig } from './rig.ts';

const LONGEST_OUTAGE_MS = 5000;
/** A task's machine and link are there only during its turn, so a kill waits for one. */
const AMBUSH = { limitMs: 15_000, everyMs: 1000 };

export async function killOneOf(victims: Victim[], rig: WorkRig, clients: Client[], dice: Dice): Promise<void> {
  const [victim, chance] = [dice.pick(victims), dice.below(1)];
  const one = <Item>(items: Item[]): Item[] => items.slice(Math.floor(chance * items.length)).slice(0, 1);
  const services = (): number[] => rig.host.services().map(({ pid }) => Number(pid));
  const client = (): number[] => {
    const pid = clients.find(({ name }) => name === victim)?.pid();
    // A service that the client has started is its child too, and is spared.
    const spared = services().flatMap((service) => [service, ...childrenOf(service)]);
    return pid === undefined ? [] : [pid, ...childrenOf(pid)].filter((own) => !spared.includes(own));
  };
  const links = (): number[] =>
    services()
      .flatMap((pid) => childrenOf(pid))
      .filter((pid) => ['ssh', 'kubectl'].includes(nameOf(pid) ?? ''));
  const deletePod = ['kubectl', `--namespace=${rig.cluster?.namespace}`, 'delete', '--now', '--wait=false'];
  const end = async ([program = '', ...args]: string[], targets: (string | number)[]): Promise<boolean> =>
    targets.length > 0 && (await rig.host.run(program, [...args, ...targets.map(String)])).status === 0;
  const kill = async (pids: number[]): Promise<boolean> =>
    // One may have ended since, which `process.kill` would throw for.
    pids.length > 0 && (await run('kill', ['-KILL', ...pids.map(String)]), true);

  const ways: Record<Victim, () => Promise<boolean> | boolean> = {
    service: () => kill(services()),
    'app-server': () => kill(one(services().flatMap(appServersOf))),
    container: async () =>
      end(['docker', 'kill'], one([...(await ofTasks(rig, 'ps')), ...(await sidecarsOfTasks(rig))])),
    pod: async () => end(deletePod, one(await podsOfTasks(rig, '--field-selector=status.phase=Running'))),
    link: () => kill(links()),
    uplink: () => (rig.cutUplink(chance * LONGEST_OUTAGE_MS), true),
    tui: () => kill(client()),
    editor: () => kill(client()),
  };
  await poll(async () => {
    const at = Date.now();
    return (await ways[victim]()) && rig.ledger.kills.push({ victim, at });
  }, AMBUSH);
}
