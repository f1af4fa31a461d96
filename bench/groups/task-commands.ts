import { CLI, type Host } from '../../tests/support/host.ts';
import { projectForTasks } from '../../tests/support/task-project.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, timeProgram } from '../measure.ts';
import type { Row } from '../table.ts';

const SCHEDULE = { runs: 5, warmUps: 1 };
const LAST_FILE = 'note-0';

/**
 * Ours: the commands that follow and finish a task which has added 1 file, or 10,000.
 * Baseline: git's own command on the same commits, or else `node -e 0`.
 */
export const taskCommands: Group = {
  needsDocker: true,
  measure: async (host) => [...(await rowsFor(host, 1)), ...(await rowsFor(host, 10_000))],
};

async function rowsFor(host: Host, files: number): Promise<Row[]> {
  const { folder, git, must, show } = projectForTasks(host, { name: `shop-${files}` });
  const name = `notes-${files}`;
  const write = `for n in $(seq ${files - 1} -1 0); do echo $n >note-$n; done`;
  const steps = [{ run: `${write}; git add --all; git commit --quiet --message Notes` }, { say: 'Written' }];
  await must('new', '--name', name, '--fixture', host.write({ [`${name}.json`]: { version: 1, steps } }), 'go');
  await must('wait', name);
  const { base, work } = await show(name);

  const program =
    (command: string[], expected = ''): Contender =>
    () =>
      timeProgram(host, command, expected, { cwd: folder });
  const task = (command: string, expected?: string): Contender =>
    program([process.execPath, CLI, 'task', command, name], expected);
  /** `git rm` fails unless the run has brought the work. */
  const undone =
    (run: Contender): Contender =>
    async () => {
      const elapsed = await run();
      git('rm', '--quiet', '--force', LAST_FILE);
      git('reset', '--quiet', '--hard', base);
      if ((await show(name)).state !== 'ready') await must('restore', name);
      return elapsed;
    };
  const times = await interleave(
    {
      node: program([process.execPath, '-e', '0']),
      show: task('show', 'Written'),
      log: task('log', 'Written'),
      wait: task('wait', 'Written'),
      discard: task('discard'),
      restore: task('restore'),
      diff: task('diff', LAST_FILE),
      gitDiff: program(['git', 'diff', base, work], LAST_FILE),
      merge: undone(task('merge')),
      gitMerge: undone(program(['git', 'merge', '--quiet', work])),
      apply: undone(task('apply')),
    },
    SCHEDULE,
  );
  const row = (command: keyof typeof times, baseline = '`node -e 0`', theirs = times.node): Row => ({
    path: `\`task ${command}\`, ${files.toLocaleString('en')} added`,
    ours: times[command],
    unit: 'ms',
    baseline,
    theirs,
  });
  return [
    ...(['show', 'log', 'wait', 'discard', 'restore'] as const).map((command) => row(command)),
    row('diff', '`git diff`', times.gitDiff),
    ...(['merge', 'apply'] as const).map((command) => row(command, '`git merge`', times.gitMerge)),
  ];
}
