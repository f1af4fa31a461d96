import path from 'node:path';
import { listFolder, readText } from '../../lib/system/files.ts';
import { poll } from '../../lib/system/poll.ts';
import { IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import { CLI, type Host } from '../../tests/support/host.ts';
import { machineOf, projectForTasks } from '../../tests/support/task-project.ts';
import { writeFiles } from '../files-tree.ts';
import type { Group } from '../group.ts';
import { interleave, notDone, timeProgram } from '../measure.ts';
import type { Row } from '../table.ts';
import { MOUNT_CODEX, serveModel } from '../turn.ts';
import { networkWithModel } from './devcontainer.ts';
import { plainDevcontainerTurn } from './worktree.ts';

type Project = ReturnType<typeof projectForTasks>;

const SIZES = [
  { name: '100 files', files: 100, runs: 7 },
  { name: '100,000 files', files: 100_000, runs: 3 },
];
const LISTED = 100;
const WAIT = { limitMs: 300_000, everyMs: 5 };

/**
 * Ours: `task new`, with the service running and the image built, until the task's log has its first command.
 * Baseline: `git worktree add`, `devcontainer up`, then `devcontainer exec codex exec`, with Codex mounted.
 */
export const tasks: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const runArgs = [...MOUNT_CODEX, '--network', await networkWithModel(host, model)];
    const plain = host.write({ 'plain/devcontainer.json': { image: IMAGES.debian, remoteUser: 'dev', runArgs } });
    const rows: Row[] = [];
    let project: Project | undefined;
    for (const { name, files, runs } of SIZES) {
      const own = (project = projectForTasks(host, { name: `shop-${files}` }));
      writeFiles(own.folder, files);
      own.git('config', 'gc.auto', '0');
      own.commit({ marker: '' });
      own.git('gc', '--quiet');
      let count = 0;
      const theirs = async (): Promise<number> => {
        const folder = path.join(host.root, `plain-${files}-${++count}`);
        removeContainersOf(folder);
        const add = await timeProgram(host, ['git', 'worktree', 'add', folder], 'HEAD is now at', { cwd: own.folder });
        return add + (await plainDevcontainerTurn(host, model, folder, ['--override-config', plain]));
      };
      rows.push({
        path: `\`task new\` to its first command, ${name}`,
        baseline: '`git worktree add`, `devcontainer up`, then `devcontainer exec codex exec`',
        ...(await interleave({ ours: () => toFirstCommand(host, own), theirs }, { runs, warmUps: 1 })),
        unit: 'ms',
        target: { atMost: 0.5 },
      });
    }
    return project ? [...rows, await listing(host, project)] : rows;
  },
};

/** The task is put away before the next run begins, so that its end slows neither side. */
async function toFirstCommand(host: Host, { must, show }: Project): Promise<number> {
  const folder = path.join(host.home, '.local/state/codex-devpod/workspaces');
  const logs = (): string[] => listFolder(folder).map((own) => `${own}/task-log-v1.jsonl`);
  const since = Date.now();
  const startedAt = performance.now();
  const name = (await must('new', 'go')).stdout.trim();
  const isNew = (line: string): boolean => line.includes('"command"') && JSON.parse(line).at > since;
  const hasRun = await poll(() => logs().some((file) => readText(file)?.split('\n').some(isNew)), WAIT);
  const elapsed = performance.now() - startedAt;
  if (!hasRun || !(await must('wait', name)).stdout.includes('ran on '))
    throw notDone(`The task ${name} ran no command.`);
  const { id } = await show(name);
  await must('discard', name);
  await poll(() => machineOf(id).volumes.length === 0, { ...WAIT, everyMs: 200 });
  return elapsed;
}

async function listing(host: Host, { must }: Project): Promise<Row> {
  for (let batch = 0; batch < LISTED / 10; batch++) {
    await must('new', '--name', `batch-${batch}`, '--attempts', '10', '--parallel', '1', 'go');
    await must('stop', `batch-${batch}`);
  }
  const figures = await interleave(
    {
      ours: () => timeProgram(host, [process.execPath, CLI, 'task', 'list'], 'batch-9-10'),
      theirs: () => timeProgram(host, [process.execPath, '-e', '0'], ''),
    },
    { runs: 31, warmUps: 10, restMs: 0 },
  );
  return {
    path: `\`task list\`, ${LISTED} tasks`,
    baseline: '`node -e 0`',
    unit: 'ms',
    target: { atMost: 3 },
    ...figures,
  };
}
