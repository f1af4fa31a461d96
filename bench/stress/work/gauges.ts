import path from 'node:path';
import { childrenOf } from '../../../tests/support/processes.ts';
import { sizesIn } from '../gauges.ts';
import type { Reading } from '../growth.ts';
import { processesIn, usageOf } from '../processes.ts';
import { machinesOf } from './machines.ts';
import type { WorkRig } from './rig.ts';

/** These keep a record of each task and conversation, by design. */
const RECORDS = ['automation.sqlite*', 'workspaces', 'conversations-v1', 'answers-v1', 'git-v1'];

/** One reading of all that must not grow. The slack allows for a task more at work. */
export async function readGauges(rig: WorkRig): Promise<Reading[]> {
  const { host, stateFolder } = rig;
  const [service] = host.services().map(({ pid }) => Number(pid));
  const { megabytes, handles } = usageOf(service);
  const state = await sizesIn(stateFolder, ...RECORDS.flatMap((name) => ['-name', name, '-prune', '-o']));
  const machines = await machinesOf(rig);
  return [
    { gauge: 'Memory in MB, service', value: megabytes, slack: 20 },
    { gauge: 'Handles, service', value: handles, slack: 25 },
    { gauge: "Processes, service's", value: service ? childrenOf(service).length : NaN, slack: 10 },
    { gauge: 'Processes, host', value: processesIn(host.root).length, slack: 12 },
    { gauge: "Tasks' containers, volumes, copies and pods", value: machines.length, slack: 5 },
    { gauge: 'State folder in MB, less the records', value: state.reduce((a, b) => a + b, 0) / 2 ** 20, slack: 2 },
    { gauge: 'State folder, entries less the records', value: state.length, slack: 10 },
    { gauge: 'Temporary folder, entries', value: (await sizesIn(path.join(host.root, 'tmp'))).length, slack: 10 },
  ];
}
