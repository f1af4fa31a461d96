import { execFileSync, spawnSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { hexDigest } from '../../lib/system/digest.ts';
import { docker, IMAGES } from './docker.ts';
import type { Host, RunOptions } from './host.ts';
import { endServices } from './service.ts';

const AUTHOR = '[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n';

type Files = Record<string, unknown>;

/** A repository with one commit, and the commands that work with its tasks. With `config: null`, it has no devcontainer. */
export function projectForTasks(
  host: Host,
  { config = {} as object | null, files = {} as Files, name = 'my app' } = {},
) {
  host.write({ 'home/.gitconfig': AUTHOR });
  const folder = `${host.root}/${name}`;
  const write = (own: Files, mode?: number) =>
    host.write(Object.fromEntries(Object.entries(own).map(([file, text]) => [`${name}/${file}`, text])), mode);
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: folder, env: host.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const commit = (own: Files, message = 'Change') => {
    write(own);
    git('add', '--all');
    git('commit', '--quiet', '--message', message);
    return git('rev-parse', 'HEAD');
  };
  const image = config && 'dockerComposeFile' in config ? {} : { image: IMAGES.debian };
  write({ 'README.md': 'Hello\n' });
  git('init', '--quiet');
  const devcontainer = config && { '.devcontainer/devcontainer.json': { ...image, remoteUser: 'dev', ...config } };
  commit({ ...devcontainer, ...files }, 'Begin');

  const task = (args: string[], options?: RunOptions) => host.cli(['task', ...args], { cwd: folder, ...options });
  /** Runs a command that must succeed. */
  const must = async (...args: string[]) => {
    const result = await task(args);
    if (result.status !== 0)
      throw new Error(`\`task ${args[0]}\` ended with status ${result.status}: ${result.stderr}`);
    return result;
  };
  const show = async (wanted: string) => JSON.parse((await must('show', wanted, '--json')).stdout);
  onTestFinished(async () => {
    const { stdout } = await task(['list', '--all', '--json'], { cwd: host.root });
    await endServices(host.root);
    for (const { id } of JSON.parse(stdout || '[]')) removeMachine(id);
    spawnSync('docker', ['volume', 'rm', `codex-devpod-git-${hexDigest(`${folder}/.git`, 12)}`]);
  });
  return { folder, write, git, commit, task, must, show };
}

/** All that the engine holds for the task with this id. */
export function machineOf(id: string) {
  const list = (...words: string[]) =>
    docker(...words)
      .split('\n')
      .filter(Boolean);
  const label = ['--filter', `label=codex-devpod.task=${id}`];
  return {
    running: list('ps', '--quiet', ...label),
    containers: list('ps', '--all', '--quiet', ...label),
    volumes: list('volume', 'ls', '--quiet', '--filter', `name=codex-devpod-task-${id}`),
    networks: list('network', 'ls', '--quiet', '--filter', `name=codex-devpod-task-${id}`),
  };
}

function removeMachine(id: string) {
  const { containers, volumes, networks } = machineOf(id);
  if (containers.length > 0) spawnSync('docker', ['rm', '--force', '--volumes', ...containers]);
  if (volumes.length > 0) spawnSync('docker', ['volume', 'rm', ...volumes]);
  if (networks.length > 0) spawnSync('docker', ['network', 'rm', ...networks]);
}
