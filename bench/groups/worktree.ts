import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import { CLI, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, timeProgram } from '../measure.ts';
import { FULL_ACCESS, type Model, MOUNT_CODEX, MOUNTED_CODEX, PLAIN_EXEC, serveModel } from '../turn.ts';
import { DEVCONTAINER_CLI, networkWithModel } from './devcontainer.ts';

const ANSWER = 'ran on ';

/**
 * Ours: `codex-devpod --worktree NAME exec`, with a new name and container each time, then with the same.
 * Baseline: `git worktree add` for a new one, `devcontainer up`, then `devcontainer exec codex exec`, with Codex
 * mounted.
 */
export const worktree: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const runArgs = [...MOUNT_CODEX, '--network', await networkWithModel(host, model)];
    const main = path.dirname(
      host.write({ 'shop/.devcontainer.json': { image: IMAGES.debian, remoteUser: 'dev', runArgs } }),
    );
    const git = (...args: string[]): Buffer =>
      execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
        cwd: main,
        env: host.env,
      });
    git('init', '--quiet');
    git('add', '--all');
    git('commit', '--quiet', '--message', 'First');

    const upAndExec = (folder: string): Promise<number> => plainDevcontainerTurn(host, model, folder);
    const open = (name: string): Promise<number> => {
      const options = ['--yes', ...FULL_ACCESS, '--runtime', 'docker', '--worktree', name];
      return timeProgram(host, [process.execPath, CLI, ...options, 'exec', 'go'], ANSWER, { cwd: main });
    };

    let count = 0;
    const fresh = await interleave(
      {
        ours() {
          removeContainersOf(`${main}-worktrees/task-${++count}`);
          return open(`task-${count}`);
        },
        async theirs() {
          const folder = path.join(host.root, `plain-${count}`);
          removeContainersOf(folder);
          const add = await timeProgram(host, ['git', 'worktree', 'add', folder], 'HEAD is now at', { cwd: main });
          return add + (await upAndExec(folder));
        },
      },
      { runs: 5, warmUps: 1 },
    );
    const again = await interleave(
      { ours: () => open('task-1'), theirs: () => upAndExec(path.join(host.root, 'plain-1')) },
      { runs: 11, warmUps: 3 },
    );
    const reopening = '`devcontainer up`, then `devcontainer exec codex exec`';
    return [
      {
        path: '`exec`, new worktree',
        unit: 'ms',
        ...fresh,
        baseline: `\`git worktree add\`, ${reopening}`,
        target: { atMost: 1 },
      },
      { path: '`exec`, open worktree', unit: 'ms', ...again, baseline: reopening, target: { atMost: 0.2 } },
    ];
  },
};

/** The baseline is given Codex and its settings at no cost: one is mounted, and the other is on its command line. */
export async function plainDevcontainerTurn(
  host: Host,
  model: Model,
  folder: string,
  options: string[] = [],
): Promise<number> {
  const settings = model.config.split('\n').flatMap((line) => (line ? ['-c', line] : []));
  const variables = Object.entries(model.env).flatMap(([name, value]) => ['--remote-env', `${name}=${value}`]);
  const cli = (command: string, args: string[], expected: string): Promise<number> =>
    timeProgram(host, [...DEVCONTAINER_CLI, command, '--workspace-folder', folder, ...options, ...args], expected);
  const up = await cli('up', [], '"outcome":"success"');
  return up + (await cli('exec', [...variables, MOUNTED_CODEX, ...settings, ...PLAIN_EXEC], ANSWER));
}
