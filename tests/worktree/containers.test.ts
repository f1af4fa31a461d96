import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { imageWithCodex } from '../support/provision.ts';
import { openTerminal } from '../support/terminal.ts';
import { fixture, FULL_ACCESS, turn } from '../support/turns.ts';
import { makeRepository, trackContainers } from './setup.ts';

const BASE = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const commit = (name) => `echo >${name}; git add ${name}; git commit -qm ${name}`;
/** Prints those of the commands that succeed. */
const attempts = (commands) =>
  commands.map((text, index) => `if (${text}) >/dev/null 2>&1; then echo ${index}; fi`).join('\n');

function project(files) {
  const repository = makeRepository(files);
  return { ...repository, containers: trackContainers(repository.host) };
}

describeWithDocker('worktrees in containers', () => {
  it('three run turns at once, with one copy of Codex, and their commits show on the host', async () => {
    const { host, main, sh, ok, cli, list, containers } = project({ '.devcontainer.json': BASE });
    const names = ['one', 'two', 'fix/three'];
    // Each waits until all three have committed, which the exchange brings to it through the host.
    const meet = 'until [ "$(git log --all --format=%s | grep -c ^by-)" = 3 ]; do sleep 0.2; done';
    const turns = await Promise.all(
      names.map((name, index) => {
        const run = `${commit(`by-${index}`)}; ${meet}; uname -n`;
        return turn(host, ['--worktree', name, ...FULL_ACCESS], [{ run }], { cwd: main, prompt: `do ${name}` });
      }),
    );
    expect(names.map((name) => sh(main, `git log -1 --format=%s ${name}`))).toEqual(['by-0', 'by-1', 'by-2']);
    expect(containers()).toHaveLength(3);
    const said = turns.map(({ stderr }) => stderr).join('');
    expect(said.match(/Preparing Codex|Installing Codex|Sending|Files that can run/g)).toEqual(['Preparing Codex']);
    const [{ id }] = turns;
    expect((await list()).find(({ name }) => name === 'one')).toMatchObject({
      container: { state: 'running' },
      ahead: 1,
      lastConversation: { id, title: 'do one' },
    });

    await ok(['worktree', 'kill', 'one']);
    expect((await ok(['worktree', 'list'])).stdout).toMatch(/^one +one +exited +1 +clean +\w+ do one$/m);
    const resume = [...FULL_ACCESS, '--session-id', id];
    const run = 'git branch --show-current; touch /opt/codex-devpod/x || :';
    const again = await host.cli(['exec', ...resume, ...fixture(host, [{ run }]), 'again'], { cwd: '/' });
    expect(again.stdout, again.stderr).toMatch(/one\n.*Read-only/);
    await ok(['worktree', 'close', 'one', '--keep-branch']);
    expect(containers()).toHaveLength(2);
    expect((await cli(['resume', id])).stderr).toMatch(
      new RegExp(`has been closed[^]*worktree'? '?open'? '?one'? '?${id}`),
    );
  });

  it("no container can plant what the host's git runs, prune a worktree or read the main checkout", async () => {
    const { host, main, sh, make, inside } = project({ '.devcontainer.json': BASE });
    // The main checkout's container is older than every worktree, and outlasts a prune on the host.
    await inside('', 'true');
    sh(main, 'git worktree prune; git worktree add -q ../hand; git worktree add -q ../other; echo >private');
    await make('b');
    const script = `G=$(git rev-parse --git-common-dir); git config core.fsmonitor 'touch ${host.root}/ran'
      rm -rf "$G/worktrees"; git worktree prune --expire now; git gc -q --prune=now`;
    const hostFiles = () =>
      sh(main, 'cat .git/config .git/worktrees/*/gitdir .git/worktrees/*/commondir; ls .git/hooks');
    const folder = await make('a');
    const [before, pointer] = [hostFiles(), readFileSync(`${folder}/.git`, 'utf8')];
    const replace = 'rm .git; git init -q; git config core.fsmonitor "touch ../../ran"';
    expect(await inside('a', `${script}\n${attempts([`cat '${main}/private'`])}\n(${replace}) || :`)).toBe('');
    expect(await inside('', `${script}; ${commit('in-main')}`)).toBe('');
    expect(await inside('', `${script}; ${commit('by-hand')}`, [], { cwd: `${host.root}/hand` })).toBe('');
    expect([hostFiles(), readFileSync(`${folder}/.git`, 'utf8')]).toEqual([before, pointer]);
    sh(main, `git status; git -C '${folder}' status; test ! -e ../ran`);
    expect(
      sh(main, 'git worktree list --porcelain')
        .match(/^(branch|prunable).*/gm)
        .sort(),
    ).toEqual(['a', 'b', 'hand', 'main', 'other'].map((name) => `branch refs/heads/${name}`));
    expect(sh(main, 'git gc -q; git fsck; git log -1 --format=%s hand; git -C ../other status --short')).toBe(
      'by-hand',
    );
  });

  it('git works with a custom mount, a subfolder, an uncommitted configuration and another uid; answers carry over', async () => {
    const { host, main, sh, cli, write, make, inside } = project({ 'app/file': '' });
    const workspaceMount = 'type=bind,source=${localWorkspaceFolder}/..,target=/src';
    const config = { ...BASE, remoteUser: 'dev', workspaceMount, workspaceFolder: '/src/app', capAdd: ['SYS_PTRACE'] };
    write(main, { 'app/.devcontainer.json': config });
    const options = { cwd: `${main}/app` };
    const { stderr } = await cli(['--worktree', 'a', 'shell', '--', 'true'], options);
    expect(stderr).toContain('SYS_PTRACE');
    expect(stderr).not.toContain('.git');
    const started = await cli(['--yes', 'shell', '--', 'true'], options);
    expect(started.status, started.stderr).toBe(0);
    expect(started.stderr.includes('id 1000, cannot write')).toBe(process.getuid() !== 1000);
    await make('a', [], options);
    sh(host.root, 'chmod -R a+rwX my*');
    const userConfig = readFileSync(`${host.home}/.gitconfig`, 'utf8');
    expect(await inside('a', `${commit('mine')}; git config --get-all safe.directory`, [], options)).toBe(
      '/src\n/src/*',
    );
    expect(sh(main, 'git show --name-only --format= a')).toBe('app/mine');
    expect(readFileSync(`${host.home}/.gitconfig`, 'utf8')).toBe(userConfig);
  });

  it.runIf(process.getuid() === 0)("root's worktree in a user's repository is that user's", async () => {
    const { host, main, sh, write, inside } = project({});
    write(main, { '.devcontainer.json': { ...BASE, remoteUser: 'dev' } });
    sh(main, 'chown -R 1000:1000 .');
    const options = { env: { SUDO_UID: '1000' } };
    await inside('fix/a', commit('mine'), [], options);
    expect(sh(host.root, 'find *-worktrees */.git/refs */.git/logs ! -user 1000')).toBe('');
  });

  it('git works in the managed container of a worktree, which goes with it', async () => {
    const { main, sh, ok, list, inside } = project({});
    let id = '';
    onTestFinished(() => void spawnSync('docker', ['rm', '--force', id]));
    await inside('task', 'true', ['--yes', '--image', IMAGES.debian]);
    [
      {
        container: { id },
      },
    ] = await list();
    await inside('task', commit('managed'));
    sh(main, 'git merge -q task; test -e managed');
    await ok(['worktree', 'close', 'task']);
    expect(docker('ps', '--all', '--quiet', '--filter', `id=${id}`)).toBe('');
  });

  it('each gets a Compose project of its own, which goes with it; a fixed name or port is named', async () => {
    const app = { image: IMAGES.debian, command: 'sleep 600', init: true, network_mode: 'none', volumes: ['..:/w'] };
    const compose = (db) => ({
      name: 'fixed',
      services: { app, db: { ...app, volumes: ['data:/data'], ...db } },
      volumes: { data: {} },
    });
    const { host, main, sh, ok, cli, write, make, inside, containers } = project({
      '.devcontainer/devcontainer.json': {
        dockerComposeFile: 'compose.yaml',
        service: 'app',
        workspaceFolder: '/w',
        userEnvProbe: 'none',
      },
      '.devcontainer/compose.yaml': compose({}),
    });
    const names = ['a', 'b', 'c'].map((letter) => `${letter}${host.root.slice(-6).toLowerCase()}`);
    const [a, b, c] = names;
    const volumes = () =>
      docker('volume', 'ls', '--quiet')
        .split('\n')
        .filter((one) => names.includes(one.split('_')[0]));
    onTestFinished(() => {
      spawnSync('docker', ['rm', '--force', ...containers()]);
      spawnSync('docker', ['volume', 'rm', ...volumes()]);
    });
    await Promise.all([a, b].map((name) => inside(name, commit(name))));
    expect([containers().length, volumes().length]).toEqual([4, 2]);
    sh(main, `git merge -q ${a}`);
    await ok(['worktree', 'close', a]);
    expect([containers().length, volumes().length]).toEqual([2, 2]);
    await ok(['clean', '--yes']);
    expect(volumes()).toHaveLength(1);
    expect(await inside(b, 'git log -1 --format=%s')).toBe(b);

    const taken = docker('inspect', '--format', '{{.Name}}', containers()[0]).slice(1);
    write(await make(c), { '.devcontainer/compose.yaml': compose({ container_name: taken }) });
    expect((await cli(['--worktree', c, 'shell', '--', 'true'])).stderr).toContain(
      `services.db.container_name: "${taken}"`,
    );

    const port = `127.0.0.1:${20_000 + (process.pid % 10_000)}:80`;
    startContainer(IMAGES.busybox, '--publish', port);
    docker('rm', '--force', ...containers());
    write(await make(c), { '.devcontainer/compose.yaml': compose({ network_mode: 'bridge', ports: [port, '81'] }) });
    expect((await cli(['--yes', '--worktree', c, 'shell', '--', 'true'])).stderr).toContain(
      `have:\n  services.db.ports: "${port}"\nRemove`,
    );
  });

  it('a second open attaches, the sandbox is asked about once, and a live conversation is not ended unasked', async () => {
    const config = { ...BASE, image: await imageWithCodex(IMAGES.debian), remoteUser: 'dev' };
    const { host, main, cli, folderOf, containers } = project({ '.devcontainer.json': config });
    const [first, second] = [0, 1].map(() => openTerminal(host, { cwd: main }));
    const model = fixture(host, [{ say: 'Hello there' }]);
    first.start('worktree', 'open', 'task', ...model);
    await first.waitFor('How should Codex run');
    first.press('Down', 'Down', 'Enter');
    await first.ready('/workspaces/task');
    const [container] = containers();
    expect((await turn(host, ['--worktree', 'task'], [{ run: 'uname -n' }], { cwd: main })).answer).toContain(
      container,
    );
    expect((await turn(host, [], [{ run: 'pwd' }], { cwd: main })).answer).toContain('/workspaces/my shop');

    expect((await cli(['worktree', 'kill', 'task'])).stderr).toContain('Live conversations:\n    a new conversation');
    await first.say('Greet me');
    await first.waitFor('Hello there');
    expect((await cli(['worktree', 'close', 'task'])).stderr).toContain('Live conversations:\n    "Greet me"');
    second.start('worktree', 'close', 'task');
    await second.waitFor('Go on?');
    second.press('Enter');
    expect(await second.status()).toBe(1);
    expect(docker('inspect', '--format', '{{.State.Status}}', container)).toBe('running');
    expect(existsSync(folderOf('task'))).toBe(true);

    await first.quit();
    second.start('worktree', 'open', 'task', /resume (\S+)/.exec(first.screen().replaceAll("'", ''))[1], ...model);
    await second.waitFor('Hello there');
  });
});
