import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { hexDigest } from '../../lib/system/digest.ts';
import { docker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';

const USER_CONFIG = '[user]\nname = T\nemail = t@example.com\n[protocol "file"]\nallow = always\n';

/** A repository with one commit of these files, on a host of its own. */
export function makeRepository(files = {}, host = makeHost()) {
  host.write({ 'home/.gitconfig': USER_CONFIG });
  const main = path.join(host.root, 'my shop');
  const write = (folder, more) =>
    host.write(Object.fromEntries(Object.entries(more).map(([name, content]) => [path.join(folder, name), content])));
  const sh = (cwd, script) =>
    execFileSync('sh', ['-ec', script], { cwd, env: host.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  write(main, { 'notes.txt': 'one\n', ...files });
  sh(main, 'git init -qb main; git add -A; git commit -qm First');
  const cli = (args, options = {}) => host.cli(args, { cwd: main, ...options });
  const ok = async (args, options) => {
    const result = await cli(args, options);
    expect(result.status, result.stderr).toBe(0);
    return result;
  };
  const folderOf = (name) => `${main}-worktrees/${name.replaceAll('/', '__')}`;
  const state = `${host.env.XDG_STATE_HOME ?? `${host.home}/.local/state`}/codex-devpod`;
  const held = () => (existsSync(`${state}/closed-v1`) ? readdirSync(`${state}/closed-v1`) : []);
  return {
    state,
    /** The names in the folder of closed worktrees. */
    held,
    ownGitOf: (name) => `${state}/git-v1/${hexDigest(folderOf(name), 16)}`,
    closed: async () => JSON.parse((await ok(['worktree', 'restore', '--json'])).stdout),
    /** Makes every close so far this much older. */
    age(days) {
      for (const name of held().filter((one) => one.endsWith('.json'))) {
        const file = `${state}/closed-v1/${name}`;
        const record = JSON.parse(readFileSync(file, 'utf8'));
        writeFileSync(file, JSON.stringify({ ...record, closedAt: record.closedAt - days * 86_400_000 }));
      }
    },
    host,
    main,
    write,
    sh,
    cli,
    ok,
    folderOf,
    list: async () => JSON.parse((await ok(['worktree', 'list', '--json'])).stdout),
    /** Makes a worktree with no container, and gives its folder. */
    async make(name, args = [], options = {}) {
      await ok([`--worktree=${name}`, '--runtime', 'local', ...args, 'shell', '--', 'true'], options);
      return folderOf(name);
    },
    /** What a script prints in a worktree's container, or with no name in the main checkout's. */
    async inside(name, script, args = [], options = {}) {
      const where = name ? ['--worktree', name] : [];
      return (await ok([...where, ...args, 'shell', '--', 'sh', '-ec', script], options)).stdout.trim();
    },
  };
}

/** Gives the containers made for folders of this host, and removes them when the test ends. */
export function trackContainers(host) {
  const format = '{{.ID}} {{.Label "devcontainer.local_folder"}} {{.Label "com.docker.compose.project.working_dir"}}';
  const ids = () =>
    docker('ps', '--all', '--format', format)
      .split('\n')
      .flatMap((line) => (line.includes(host.root) ? line.split(' ')[0] : []));
  onTestFinished(() => void spawnSync('docker', ['rm', '--force', '--volumes', ...ids()]));
  return ids;
}
