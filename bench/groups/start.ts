import { version } from '../../package.json';
import { CLI } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, timeProgram } from '../measure.ts';

export const start: Group = {
  needsDocker: false,
  async measure(host) {
    const { help, ourVersion, node } = await interleave(
      {
        help: () => timeProgram(host, [process.execPath, CLI, '--help'], '--workspace'),
        ourVersion: () => timeProgram(host, [process.execPath, CLI, '--version'], version),
        node: () => timeProgram(host, [process.execPath, '-e', '0'], ''),
      },
      { runs: 31, restMs: 0 },
    );
    const against = { baseline: '`node -e 0`', theirs: node, unit: 'ms', target: { atMost: 3 } } as const;
    return [
      { path: '`--help`', ours: help, ...against },
      { path: '`--version`', ours: ourVersion, ...against },
    ];
  },
};
