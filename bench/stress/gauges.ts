import path from 'node:path';
import { run } from '../../lib/system/processes.ts';
import type { Reading } from './growth.ts';
import { appServersOf, processesIn, processesInContainer, type Usage, usageOf } from './processes.ts';
import type { Rig } from './rig.ts';

/** One reading of all that must not grow. */
export async function readGauges({ host, daemons, services, containers, stateFolder }: Rig): Promise<Reading[]> {
  const { calmGateway } = daemons;
  const inContainer = await processesInContainer(containers.calm);
  const total = (part: keyof Usage): number => inContainer.reduce((sum, usage) => sum + usage[part], 0);
  const usages: [string, Usage][] = [
    [calmGateway.name, usageOf(calmGateway.pid)],
    ['steady service', usageOf(services().steady)],
    ["calm gateway's app-server", usageOf(appServersOf(calmGateway.pid)[0])],
    ['calm container', { megabytes: total('megabytes'), handles: total('handles') }],
  ];
  // The history grows by design, up to its stated limits.
  const state = await sizesIn(stateFolder, '!', '-name', 'automation.sqlite');
  const temporary = await sizesIn(path.join(host.root, 'tmp'));
  return [
    ...usages.flatMap(([name, { megabytes, handles }]) => [
      { gauge: `Memory in MB, ${name}`, value: megabytes, slack: 15 },
      { gauge: `Handles, ${name}`, value: handles, slack: 8 },
    ]),
    { gauge: 'Processes, host', value: processesIn(host.root).length, slack: 4 },
    { gauge: 'Processes, calm container', value: inContainer.length, slack: 2 },
    { gauge: 'State folder in MB, less the history', value: state.reduce((a, b) => a + b, 0) / 2 ** 20, slack: 4 },
    { gauge: 'State folder, entries', value: state.length, slack: 10 },
    { gauge: 'Temporary folder, entries', value: temporary.length, slack: 10 },
  ];
}

/** Unlike `readdir`, `find` goes on when a folder vanishes under it. */
export async function sizesIn(folder: string, ...tests: string[]): Promise<number[]> {
  const { stdout } = await run('find', [folder, '-mindepth', '1', ...tests, '-printf', '%s\\n']);
  return (stdout.match(/\d+/g) ?? []).map(Number);
}
