import { randomUUID } from 'node:crypto';
import { noteConversation } from '../../lib/conversations/index-file.ts';
import { remember } from '../../lib/workspace/memory.ts';
import { version } from '../../package.json';
import { CLI, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, timeProgram } from '../measure.ts';
import { withStateHome } from '../state-home.ts';

/**
 * Ours: `--help`, `--version`, `sessions`, `ps`.
 * Baseline: `node -e 0`.
 */
export const start: Group = {
  needsDocker: true,
  async measure(host) {
    const listing = async (count: number): Promise<Contender> => {
      const env = { XDG_STATE_HOME: `${host.root}/state-${count}` };
      await withStateHome(env.XDG_STATE_HOME, () => fillIndex(host, count));
      return () => timeProgram(host, [process.execPath, CLI, 'sessions'], `Conversation ${count},`, { env });
    };
    const { help, ourVersion, few, many, ps, node } = await interleave(
      {
        help: () => timeProgram(host, [process.execPath, CLI, '--help'], '--workspace'),
        ourVersion: () => timeProgram(host, [process.execPath, CLI, '--version'], version),
        few: await listing(10),
        many: await listing(10_000),
        ps: () => timeProgram(host, [process.execPath, CLI, 'ps', '--json'], '['),
        node: () => timeProgram(host, [process.execPath, '-e', '0'], ''),
      },
      { runs: 31, restMs: 0 },
    );
    const against = { baseline: '`node -e 0`', theirs: node, unit: 'ms', target: { atMost: 3 } } as const;
    return [
      { path: '`--help`', ours: help, ...against },
      { path: '`--version`', ours: ourVersion, ...against },
      { path: '`sessions`, 10 conversations', ours: few, ...against },
      { path: '`sessions`, 10,000 conversations', ours: many, ...against },
      { path: '`ps`', ours: ps, ...against },
    ];
  },
};

/** Titles and paths are of the usual length, and the last few changes are not folded into the list yet. */
async function fillIndex(host: Host, count: number): Promise<void> {
  const file = host.write({
    [`home/.codex/sessions/2027/01/01/rollout-2027-01-01T00-00-00-${randomUUID()}.jsonl`]: '',
  });
  const workspaceOf = (n: number): string => `project:["${host.root}/app-${n % 20}",".devcontainer/devcontainer.json"]`;
  for (let n = 0; n < 20; n++) remember(workspaceOf(n), { name: `app-${n}` });
  for (let n = 1; n <= count; n++) {
    const preview = `Conversation ${n}, ${'about the café menu '.repeat(4)}`;
    await noteConversation({ id: randomUUID(), workspace: workspaceOf(n), preview, file, usedAt: Date.now() });
  }
}
