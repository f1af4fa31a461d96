import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { writableGitFiles } from '../../lib/workspace/planted/git-access.ts';
import { enterHost, openWorkspace, YES } from '../support/devcontainer.ts';
import { describeWithDocker, docker, IMAGES, removeContainersOf } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { containerWorkspace, devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

vi.mock('../../lib/system/questions.ts', () => ({ canAsk: () => false }));

const SETTINGS = ['user.name=T', 'user.email=t@example.com', 'protocol.file.allow=always'].flatMap((s) => ['-c', s]);
const GIT = `git config --global --add safe.directory '*'; git ${SETTINGS.join(' ')}`;
const BASE = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const git = (cwd, ...words) => execFileSync('git', [...SETTINGS, ...words], { cwd, encoding: 'utf8', stdio: 'pipe' });

function makeRepository(folder) {
  git('/', 'init', '--quiet', folder);
  git(folder, 'add', '--all');
  git(folder, 'commit', '--allow-empty', '--message', 'First');
  return folder;
}

/** Those of the commands that succeed. */
const succeeding = (sh, folder, commands) =>
  sh(`cd '${folder}' || echo lost\n${commands.map((text) => `(${text}) 2>/dev/null && echo "${text}"`).join('\n')}`);

describeWithDocker('in a container that we start', () => {
  it("git works, but what the host's git would run cannot be changed", async () => {
    const host = enterHost();
    const folder = host.project(BASE, {}, 'my, repo/app');
    const top = makeRepository(path.dirname(folder));
    removeContainersOf(folder);
    git(top, 'submodule', 'add', makeRepository(`${host.root}/library`), 'vendor/library');
    git(top, 'config', 'include.path', 'more');
    git(top, 'sparse-checkout', 'disable');
    git(top, 'config', 'extensions.worktreeConfig', 'true');
    rmSync(`${top}/.git/hooks`, { recursive: true });
    const config = readFileSync(`${top}/.git/config`, 'utf8');
    const workspace = await openWorkspace({ workspace: folder }, YES);
    const inside = path.dirname(workspace.directory);
    const attempts = [
      ...['config', 'hooks/pre-commit', 'commondir', 'config.worktree', 'more'].map((name) => `echo >>.git/${name}`),
      ...['config', 'hooks/pre-commit'].map((name) => `echo >>.git/modules/vendor/library/${name}`),
      ...['', '/hooks', '/config', '/modules', '/modules/vendor'].map((name) => `mv .git${name} .git${name}.old`),
    ];
    expect(await succeeding(workspace.sh, inside, attempts)).toBe('');
    const work = `cd '${inside}' && ${GIT} switch -qc topic && echo 1 >file && git add file && ${GIT} commit -qm Inside &&
      echo 2 >file && ${GIT} stash -q && git fetch -q . topic:fetched && git gc -q &&
      git -C vendor/library status -s && echo worked`;
    expect(await workspace.sh(work)).toBe('worked');
    expect(git(top, 'log', '-1', '--format=%s', 'fetched')).toBe('Inside\n');
    expect(readFileSync(`${top}/.git/config`, 'utf8')).toBe(config);
    expect(await writableGitFiles(workspace)).toEqual([]);

    // Linux drops the mount of a file that is replaced from outside. A restart brings it back.
    git(top, 'config', 'user.name', 'Other');
    expect(await writableGitFiles(workspace)).toEqual(['.git/config']);
    docker('kill', docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`));
    expect(await writableGitFiles(await openWorkspace({ workspace: folder }))).toEqual([]);
  });

  it('the same holds for each Compose service, and a link is not followed out of the project', async () => {
    const host = enterHost();
    const app = { image: IMAGES.busybox, command: 'sleep 600', init: true, network_mode: 'none', volumes: ['..:/w'] };
    const config = { dockerComposeFile: 'compose.yaml', service: 'up', workspaceFolder: '/w', userEnvProbe: 'none' };
    const name = path.basename(host.root).toLowerCase();
    const files = { '.devcontainer/compose.yaml': { name, services: { up: app, worker: app } } };
    const folder = makeRepository(host.project(config, files, 'price$list'));
    onTestFinished(() => void docker('compose', '--project-name', name, 'down', '--timeout', '0'));
    rmSync(`${folder}/.git/hooks`, { recursive: true });
    symlinkSync(path.dirname(host.write({ 'elsewhere/secret': '' })), `${folder}/.git/hooks`);
    const { sh } = await openWorkspace({ workspace: folder }, YES);
    const attempts = ['echo >>.git/config', 'mv .git other', `ls .git/hooks/secret`, 'touch .git/index'];
    expect(await succeeding(sh, '/w', attempts)).toBe('touch .git/index');
    expect(() => docker('exec', `${name}-worker-1`, 'touch', '/w/.git/config')).toThrow('Read-only');
  });

  it.each(['git config core.hooksPath .husky', 'cp /bin/true .git/hooks/pre-commit'])(
    'a set-up that runs `%s` needs approval, and then completes',
    async (command) => {
      const host = enterHost();
      const postCreateCommand = `git config --global safe.directory '*' && ${command} && touch /tmp/done`;
      const folder = makeRepository(host.project({ ...BASE, postCreateCommand }));
      removeContainersOf(folder);
      await expect(openWorkspace({ workspace: folder })).rejects.toThrow('write .git/config and .git/hooks');
      const workspace = await openWorkspace({ workspace: folder }, YES);
      expect(await workspace.sh('ls /tmp/done')).toBe('/tmp/done');
      expect(await writableGitFiles(workspace)).toEqual(['.git/config', '.git/hooks']);
    },
  );

  it('a run that changes none of them says nothing, and one that adds .codex says so', async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host);
    makeRepository(folder);
    const args = ['-w', folder, ...FULL_ACCESS];
    expect((await turn(host, args, [{ run: 'touch file' }])).stderr).not.toContain('Files that can run');
    const { stderr } = await turn(host, args, [{ run: 'mkdir .codex; echo x >.codex/config.toml' }]);
    expect(stderr).toContain(`during this run:\n  added   ${folder}/.codex/config.toml\nIf`);
  });
});

describeWithDocker("in someone else's container", () => {
  async function mountedRepository(host) {
    const folder = path.dirname(host.write({ 'shop/.devcontainer.json': '{}' }));
    makeRepository(folder);
    git(folder, 'config', 'core.hooksPath', '.husky/_');
    const { container } = await containerWorkspace({ runArgs: ['--volume', `${folder}:/shop`] });
    return { folder, args: ['-w', `docker:${container}`, '--workdir', '/shop', ...FULL_ACCESS] };
  }

  it('changes are listed before the resume line, and none of them is run', async () => {
    const host = makeHost();
    const { folder, args } = await mountedRepository(host);
    const run = `printf '#!/bin/sh\\ntouch ${host.root}/marker' >planted; chmod +x planted
      git init -q nested && ${GIT} -C nested commit -qm x --allow-empty && git add nested
      mkdir .husky; cp planted .husky/pre-commit; cp planted .git/hooks/post-index-change; mkfifo .git/hooks/pipe
      git config core.fsmonitor ./planted; echo '{"initializeCommand": "./planted"}' >.devcontainer.json`;
    const { stderr } = await turn(host, args, [{ run }], { cwd: folder });
    const [, list] = /during this run:\n([^]*?)\nIf that[^]*resume/.exec(stderr) ?? [stderr, stderr];
    expect(list.replaceAll(`${folder}/`, '').split('\n')).toEqual([
      '  changed .devcontainer.json',
      '  changed .git/config',
      '  added   .git/hooks/pipe',
      '  added   .git/hooks/post-index-change',
      '  added   .husky/pre-commit',
      '  added   nested/.git',
      '  added   nested/.git/config',
    ]);
    expect(existsSync(`${host.root}/marker`)).toBe(false);
  });

  it('those of a killed run are listed once, by the next, and tracking a branch is none', async () => {
    const host = makeHost();
    const { folder, args } = await mountedRepository(host);
    const bridge = await startBridge(host, [...args, ...fixture(host, [{ run: 'echo x >.git/hooks/pre-push' }])]);
    await bridge.turn(await bridge.startThread());
    bridge.child.kill('SIGKILL');
    await bridge.done;
    const next = await turn(host, args, [{ say: 'ok' }]);
    expect(next.stderr).toContain(`did not end normally:\n  added   ${folder}/.git/hooks/pre-push\n`);
    const run = 'git config branch.topic.remote origin && git config branch.topic.merge refs/heads/topic';
    expect((await turn(host, args, [{ run: `${GIT} status && ${run}` }])).stderr).not.toContain('Files that can run');
    expect(readdirSync(`${host.home}/.local/state`, { recursive: true }).join()).not.toMatch(/watches\/\d/);
  });
});
