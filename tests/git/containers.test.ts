import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { localLink } from '../../lib/link/local-link.ts';
import { leaksByLetterCase } from '../../lib/workspace/git-access.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { managedContainers } from '../support/managed.ts';
import { startBridge } from '../support/protocol.ts';
import { imageWithCodex } from '../support/provision.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';
import { makeRepository, trackContainers } from '../worktree/setup.ts';
import { commit } from './twin.ts';

const BASE = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const SERVICE = { image: IMAGES.debian, command: 'sleep 600', init: true, network_mode: 'none' };
const AS_AGENT = 'git -c safe.directory="*" -c user.name=T -c user.email=t@example.com';

function project(files = { '.devcontainer.json': BASE }) {
  const repository = makeRepository(files);
  return { ...repository, containers: trackContainers(repository.host) };
}

const composeFiles = (services, workspaceFolder) => ({
  '.devcontainer/devcontainer.json': {
    dockerComposeFile: 'c.yaml',
    service: 'app',
    workspaceFolder,
    userEnvProbe: 'none',
  },
  '.devcontainer/c.yaml': { services },
});
const mountsOf = (id) => JSON.parse(docker('inspect', '--format', '{{json .Mounts}}', id));

describeWithDocker('a git directory of its own', () => {
  it("has each side's work by the time that a command of Codex's ends or starts", async () => {
    const { host, main, sh } = project({
      '.devcontainer.json': { ...BASE, image: await imageWithCodex(IMAGES.debian) },
    });
    const steps = [
      { run: `git switch -qc topic; ${commit('by-agent')}; echo >staged; git add staged` },
      { say: 'done' },
      { run: 'git log -1 --format=%s; git branch --show-current' },
    ];
    const bridge = await startBridge(host, [...FULL_ACCESS, ...fixture(host, steps)], { cwd: main });
    const thread = await bridge.startThread();
    await bridge.startTurn(thread);
    await bridge.next('item/completed', ({ item }) => item.type === 'commandExecution');
    expect(sh(main, 'git log -1 --format=%s%d; git status --short')).toBe('by-agent (HEAD -> topic)\nA  staged');
    await bridge.answer(thread);
    sh(main, `git switch -qc mine; ${commit('by-user')}`);
    expect(await bridge.turn(thread)).toContain('by-user\nmine');
  });

  it('lets git track, push, rename, stash, rebase and add worktrees, and leaves no trace on the host', async () => {
    const { main, sh, inside } = project();
    sh(main, 'git init -q --bare .git/up.git; git remote add origin .git/up.git; git push -q origin main main:topic');
    const entries = () => readdirSync(`${main}/.git`).filter((name) => name !== 'packed-refs');
    const before = entries();
    await inside(
      '',
      `git switch -q topic; git pull -q --ff-only; git switch -qc draft; git branch -m final; ${commit('one')}
      git push -qu origin final; git worktree add -q /tmp/other -b other main; (cd /tmp/other; ${commit('two')})
      git rebase -q other; echo more >>one; git stash -q; git config alias.x '!true'; git gc -q --prune=now`,
    );
    const state = `git for-each-ref --format='%(refname:short) %(upstream:short) %(subject)' refs/heads
      git status --short; git stash list --format=%gd; git -C .git/up.git log -1 --format=%s final; git fsck --no-dangling`;
    expect(sh(main, state).split('\n')).toEqual([
      ...['final origin/final one', 'main  First', 'other  two', 'topic origin/topic First'],
      ...['stash@{0}', 'one'],
    ]);
    expect(entries()).toEqual(before);
    expect(sh(main, 'git rev-parse --git-common-dir; git config alias.x || :')).toBe('.git');
  });

  it('has the hooks that its set-up installs, and the host has not', async () => {
    const postCreateCommand = 'git config core.hooksPath checks';
    const { main, sh, inside } = project({ '.devcontainer.json': { ...BASE, postCreateCommand } });
    sh(main, `mkdir checks; printf '#!/bin/sh\\necho refused; exit 1' >checks/pre-commit; chmod +x checks/*`);
    expect(await inside('', 'git commit --allow-empty -m x 2>&1 || :')).toBe('refused');
    expect(sh(main, 'git config core.hooksPath || echo unset')).toBe('unset');
  });

  it("mounts only folders, and neither shows the host's token nor takes its commands, across a restart", async () => {
    const { host, main, sh, inside, containers } = project();
    sh(main, 'git remote add origin https://me:SECRET@example.com/a.git');
    const secret = host.write({ 'home/key': 'SECRET' });
    expect(await inside('', 'git remote get-url origin')).toBe('https://example.com/a.git');
    const [id] = containers();
    expect(mountsOf(id).filter(({ Source }) => !statSync(Source).isDirectory())).toEqual([]);
    // The host's git replaces its configuration file, as `git push -u` does.
    sh(main, 'git config branch.main.remote origin');
    await inside('', `git config core.fsmonitor 'touch ${host.root}/ran'; ! mv .git moved 2>/dev/null`);
    sh(main, 'git status');
    expect(existsSync(`${host.root}/ran`)).toBe(false);
    docker('exec', id, 'ln', '-sf', secret, '/workspaces/my shop/.git/config');
    docker('kill', id);
    expect(await inside('', 'grep -Rl SECRET . /opt 2>/dev/null || :')).toBe('');
  });

  it('asks before a build that could copy a token from .git into the image', async () => {
    const config = { build: { dockerfile: 'Dockerfile' }, userEnvProbe: 'none' };
    const Dockerfile = `FROM ${IMAGES.busybox}\nCOPY . /copy`;
    const { main, sh, cli, inside } = project({ '.devcontainer.json': config, Dockerfile });
    sh(main, 'git remote add origin https://me:SECRET@example.com/a.git');
    const { status, stderr } = await cli(['shell', '--', 'true']);
    expect([status, stderr]).toEqual([1, expect.stringContaining('has a credential in remote.origin.url')]);
    sh(main, 'echo .git >.dockerignore');
    expect(await inside('', 'grep -rl SECRET /copy || :')).toBe('');
  });

  it('is freed by `clean --yes` once no container mounts it, unless it may hold work', async () => {
    const { host, main, sh, ok, inside, containers } = project();
    const held = () => readdirSync(`${host.home}/.local/state/codex-devpod/git-v1`);
    await inside('', 'true');
    await ok(['clean', '--yes']);
    docker('exec', '--workdir', '/workspaces/my shop', ...containers(), 'sh', '-c', `${AS_AGENT} tag late`);
    docker('rm', '--force', ...containers());
    expect((await ok(['clean', '--yes'])).stdout).toMatch(/kept +The container's git directory for .*my shop/);
    await inside('', 'true');
    docker('rm', '--force', ...containers());
    await ok(['clean']);
    expect(held()).toHaveLength(1);
    await ok(['clean', '--yes']);
    expect([held(), sh(main, 'git fsck --no-dangling; git tag')]).toEqual([[], 'late']);
  });

  it.each(['', 'task'])('cannot destroy the history, in the checkout "%s"', async (name) => {
    const { main, sh, cli, inside } = project();
    sh(main, `git switch -qc old; ${commit('only-here')}; git switch -q main`);
    const run = (script) => cli([...(name ? ['--worktree', name] : []), 'shell', '--', 'sh', '-c', script]);
    const deleted = await run('git branch -D old; git update-ref -d refs/heads/main');
    const [, kept] = /deleted old\. It is kept as (\S+)\./.exec(deleted.stderr) ?? [deleted.stderr];
    await run('rm -rf "$(git rev-parse --git-common-dir)/objects" /opt/codex-devpod-git/*');
    expect(sh(main, `git fsck --no-dangling 2>/dev/null; git log --format=%s ${kept}`)).toBe('only-here\nFirst');
    if (name) expect(sh(main, 'git log --format=%s main')).toBe('First');
    expect(await inside(name, 'git fsck --no-dangling 2>/dev/null; echo whole')).toBe('whole');
  });

  it('exchanges at the next start what happened meanwhile, before the set-up commands run', async () => {
    const config = { ...BASE, postStartCommand: 'git branch --show-current >/tmp/branch' };
    const { main, sh, inside, containers } = project({ '.devcontainer.json': config });
    await inside('', 'true');
    const [id] = containers();
    docker('exec', '--workdir', '/workspaces/my shop', id, 'sh', '-c', `${AS_AGENT} tag -am editor v1`);
    docker('kill', id);
    sh(main, 'git switch -qc later');
    expect(await inside('', 'cat /tmp/branch')).toBe('later');
    expect(sh(main, 'git tag')).toBe('v1');
    // The directory outlasts its container.
    docker('exec', '--workdir', '/workspaces/my shop', id, 'sh', '-c', `${AS_AGENT} tag v2`);
    docker('rm', '--force', id);
    await inside('', 'true');
    expect(sh(main, 'git tag')).toBe('v1\nv2');
  });

  it('loses nothing when the command is killed in the middle of an exchange', async () => {
    const { host, main, sh, inside } = project();
    await inside('', 'true');
    const stateFolder = `${host.home}/.local/state/codex-devpod/git-v1`;
    const lock = path.join(stateFolder, readdirSync(stateFolder)[0], 'exchange.lock');
    const script = `mkdir many; seq 3000 | while read -r n; do echo $n >many/$n; done; git add many; git commit -qm many`;
    const { child, done } = host.startCli(['shell', '--', 'sh', '-c', script], { cwd: main });
    await expect.poll(() => existsSync(lock), { ...PATIENCE, interval: 1 }).toBe(true);
    child.kill('SIGKILL');
    await done;
    await inside(
      '',
      'while pgrep -f "seq 300[0]" >/dev/null; do sleep 0.1; done; git add many; git commit -qm many || :',
    );
    expect(sh(main, 'git fsck --no-dangling; git status --short; git log --format=%s')).toBe('many\nFirst');
  });

  it('says why it could not exchange, and goes on', async () => {
    const { main, sh, ok, inside } = project();
    await inside('', 'true');
    sh(main, 'touch .git/index.lock');
    const { stderr } = await ok(['shell', '--', 'sh', '-ec', commit('waits')]);
    expect(stderr).toMatch(/has not been exchanged[^]*\.git\/index\.lock[^]*delete the file/);
    expect(stderr.match(/has not been exchanged/g)).toHaveLength(1);
    sh(main, 'rm .git/index.lock');
    await inside('', 'true');
    expect(sh(main, 'git log -1 --format=%s')).toBe('waits');
  });

  it.each(['', 'task'])('exchanges submodules, whichever side checks them out, in the checkout "%s"', async (name) => {
    const { host, main, sh, inside, make } = project();
    sh(host.root, `git init -qb main dep; cd dep; ${commit('lib')}; git clone -q --bare . '${main}/dep.git'`);
    sh(main, `echo /dep.git >.gitignore; git submodule add -q ../dep ours; git add -A; git commit -qm ours`);
    const top = name ? await make(name) : main;
    sh(top, `git submodule update -q --init; [ -e dep.git ] || cp -r '${main}/dep.git' .`);
    await inside(
      name,
      `(cd ours; ${commit('in-ours')}); git -c protocol.file.allow=always submodule add -q "$PWD/dep.git" deep/theirs
      (cd deep/theirs; ${commit('in-theirs')}); git commit -qam both`,
    );
    const subjects = "git status --short; git submodule -q foreach 'git log -1 --format=%s'";
    expect(sh(top, subjects)).toBe('in-theirs\nin-ours');
    sh(top, `cd deep/theirs; ${commit('by-user')}; cd ../..; git commit -qam moved`);
    expect(await inside(name, subjects)).toBe('by-user\nin-ours');
  });

  it('is exchanged before a worktree is closed, and what cannot be exchanged stops the close', async () => {
    const { main, sh, cli, ok, inside, containers } = project();
    await inside('task', 'true');
    const asEditor = (script) => docker('exec', '--workdir', '/workspaces/task', ...containers(), 'sh', '-ec', script);
    const close = async () => (await cli(['worktree', 'close', 'task'])).stderr;
    asEditor(`${AS_AGENT} commit -q --allow-empty -m by-editor`);
    expect(await close()).toMatch(/Unmerged commits on task:\n +\w+ by-editor/);
    sh(main, 'git merge -q task');
    asEditor(`${AS_AGENT} tag late`);
    docker('kill', ...containers());
    expect(await close()).toContain('Git work that only its container may have');
    await ok(['worktree', 'close', 'task', '--force']);
    await ok(['worktree', 'restore', 'task']);
    await inside('task', 'true');
    expect(sh(main, 'git tag')).toBe('late');
  });

  it('is no trouble in an image that has no git', async () => {
    const { main, sh, ok } = project({ '.devcontainer.json': { ...BASE, image: IMAGES.busybox } });
    await ok(['--worktree', 'task', 'shell', '--', 'true']);
    sh(main, commit('later'));
    expect((await ok(['--worktree', 'task', 'shell', '--', 'true'])).stderr).toBe('');
    await ok(['worktree', 'close', 'task']);
  });

  it('covers the repository in each Compose service', async () => {
    const services = { app: { ...SERVICE, volumes: ['..:/w'] }, worker: { ...SERVICE, volumes: ['..:/other$$:ro'] } };
    const { main, sh, inside, containers } = project(composeFiles(services, '/w'));
    sh(main, 'git config http.extraHeader SECRET');
    await inside('', commit('composed'));
    const configs = containers().map((id) =>
      docker('exec', id, 'sh', '-c', 'cat /w/.git/config /other*/.git/config || :'),
    );
    expect(configs).toEqual([0, 1].map(() => expect.stringContaining('[codex-devpod]')));
    expect(configs.join()).not.toContain('SECRET');
    expect(sh(main, 'git log -1 --format=%s')).toBe('composed');
  });

  it('is made anew for a new clone at the same path, which gets nothing of the old one', async () => {
    const { main, sh, cli, inside, containers } = project();
    await inside('', 'git branch old');
    sh(main, 'rm -rf .git; git init -qb main; git add -A; git commit -qm Anew');
    expect((await cli(['shell', '--', 'true'])).stderr).toContain('has been replaced since its container started');
    docker('kill', ...containers());
    expect(await inside('', 'git log --all --format=%s')).toBe('Anew');
  });

  it('asks before it reads what a repository borrows from elsewhere on the host', async () => {
    const { host, main, sh, cli, inside } = project();
    sh(host.root, `git init -q other; cd other; ${commit('private')}; git branch -M borrowed`);
    sh(
      main,
      `echo '${host.root}/other/.git/objects' >.git/objects/info/alternates; git fetch -q ../other borrowed:borrowed`,
    );
    expect((await cli(['shell', '--', 'true'])).stderr).toContain(`read ${host.root}/other/.git/objects from the host`);
    expect(await inside('', 'git show borrowed:private', ['--yes'])).toBe('private');
  });
});

describeWithDocker('--git shared', () => {
  it.each(['devcontainer', 'managed'])("gives a %s the host's .git once that is allowed", async (kind) => {
    const { main, sh, cli, inside } = project(kind === 'managed' ? {} : undefined);
    managedContainers(main);
    const first = kind === 'managed' ? ['--yes', '--image', IMAGES.debian] : [];
    sh(main, 'git config test.side host');
    const side = (args) => inside('', 'git config test.side || echo own', args);
    expect(await side(first)).toBe('own');
    const refused = await cli(['--git', 'shared', 'shell', '--', 'true']);
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringMatching(/--git shared|git directory of its own/),
    ]);
    expect(await side(['--git', 'shared', '--yes'])).toBe('host');
    if (kind === 'devcontainer') expect((await cli(['shell', '--', 'true'])).stderr).toContain('add --git own once');
    expect(await side(kind === 'managed' ? [] : ['--git', 'own', '--yes'])).toBe('own');
  });

  it('works in a worktree, and is the only way to a configuration that mounts .git itself', async () => {
    const mounts = ['type=bind,source=${localWorkspaceFolder}/.git,target=/again'];
    const { main, sh, cli, write, inside } = project();
    expect((await cli(['--worktree', 'task', '--git', 'shared', 'shell', '--', 'true'])).stderr).toContain('asks to:');
    await inside('task', commit('shared'), ['--git', 'shared', '--yes']);
    expect(sh(main, 'git log -1 --format=%s task')).toBe('shared');
    write(main, { '.devcontainer.json': { ...BASE, mounts } });
    expect((await cli(['--yes', 'shell', '--', 'true'])).stderr).toMatch(/git directory at \/again\.\n.*--git shared/);
  });
});

describeWithDocker('mounts', () => {
  it('a restart is refused when a link has taken the place of a source, even one no longer configured', async () => {
    const runArgs = ['--volume', '${localWorkspaceFolder}/cache:/cache'];
    const { host, main, cli, write, inside, containers } = project({
      '.devcontainer.json': { ...BASE, runArgs },
      'cache/a': '',
    });
    await inside('', `mv cache cache.old; ln -s '${host.home}' cache`);
    write(main, { '.devcontainer.json': BASE });
    docker('kill', ...containers());
    const { status, stderr } = await cli(['shell', '--', 'ls', '/cache']);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`mount ${host.home} from the host`)]);
    expect(docker('inspect', '--format', '{{.State.Status}}', ...containers())).toBe('exited');
  });

  it.each([
    ['../..:/workspaces', '/workspaces/my shop'],
    ['..:/workspaces/my shop', '/workspaces/${localWorkspaceFolderBasename}'],
    ['MAIN:/src', '/src'],
  ])("a worktree's container holds that worktree, though Compose mounts %s", async (volume, workspaceFolder) => {
    const { main, sh, write, inside } = project({});
    write(main, composeFiles({ app: { ...SERVICE, volumes: [volume.replace('MAIN', main)] } }, workspaceFolder));
    sh(main, 'git add -A; git commit -qm Compose');
    await inside('task', commit('mine'), ['--yes']);
    expect(sh(main, 'git log -1 --format=%s task; git status --short')).toBe('mine');
  });

  it("a worktree is refused whose container would have the main checkout's files", async () => {
    const { main, cli, write, containers } = project({});
    const workspaceMount = `type=bind,source=${main},target=/src`;
    write(main, { '.devcontainer.json': { ...BASE, workspaceMount, workspaceFolder: '/src' } });
    expect((await cli(['--worktree', 'task', '--yes', 'shell', '--', 'true'])).stderr).toContain('other files at /src');
    expect(containers()).toEqual([]);
  });
});

it("a container counts as shared if another letter case leads past the mount to the host's .git", async () => {
  // Linux tells letter cases apart, so two folders stand for what a Mac's container would see.
  const { host, main, sh } = makeRepository();
  sh(main, 'ln -s .git .GIT; mkdir -p ../covered/.git ../leaky/.git; touch ../covered/.git/HEAD ../leaky/.git/HEAD');
  sh(host.root, `ln -s .git covered/.GIT; ln -s '${main}/.git' leaky/.GIT`);
  const leaks = (name) =>
    leaksByLetterCase({ top: main, workspace: { workTree: `${host.root}/${name}` } }, localLink());
  expect([await leaks('covered'), await leaks('leaky')]).toEqual([false, true]);
});

describeWithDocker('a container of version 0.1.0', () => {
  /** With the labels, mounts and placeholders that 0.1.0 gave a main checkout's devcontainer. */
  function startLegacy({ main, write }) {
    write(main, { '.git/commondir': './\n', '.git/worktrees/codex-devpod-placeholder/locked': 'Keeps this folder.\n' });
    const bind = (name, more = '') => [
      '--mount',
      `type=bind,source=${main}${name},target=/workspaces/my shop${name}${more}`,
    ];
    const id = docker(
      ...['run', '--detach', '--init', '--label', `devcontainer.local_folder=${main}`],
      ...['--label', `devcontainer.config_file=${main}/.devcontainer.json`, ...bind(''), ...bind('/.git')],
      ...['config', 'hooks', 'commondir', 'worktrees'].flatMap((name) => bind(`/.git/${name}`, ',readonly')),
      ...[IMAGES.debian, 'sleep', '600'],
    );
    const image = `codex-devpod-replaced:${id.slice(0, 12)}`;
    onTestFinished(() => void spawnSync('docker', ['rmi', '--force', image]));
    docker('exec', id, 'sh', '-c', 'echo unsaved >/root/notes');
    return { id, image };
  }

  it('is used while it runs, and replaced once it is stopped, with its files kept and its placeholders gone', async () => {
    const repository = project();
    const { host, main, ok, containers } = repository;
    const { id, image } = startLegacy(repository);
    const running = await ok(['shell', '--', 'cat', '/root/notes']);
    expect([running.stdout, running.stderr]).toEqual([
      'unsaved\n',
      expect.stringContaining(`docker stop ${id.slice(0, 12)}`),
    ]);

    const config = JSON.parse(readFileSync(`${main}/.devcontainer.json`, 'utf8'));
    repository.write(main, { '.devcontainer.json': { ...config, containerEnv: { STAGE: 'new' } } });
    expect((await ok(['shell', '--', 'true'])).stderr).toContain('was made: .devcontainer.json');

    // Its own mount would follow this link at a restart.
    const hooks = path.dirname(host.write({ 'home/private/key': 'SECRET' }));
    repository.sh(main, `mv .git/hooks .git/hooks.old; ln -s '${hooks}' .git/hooks`);
    docker('kill', id);
    const replaced = await ok(['shell', '--', 'sh', '-c', 'cat .git/hooks/key; git config codex-devpod.exchange']);
    expect(replaced.stdout).toMatch(/^[\w-]{36}\n$/);
    expect(replaced.stderr).toContain(image);
    expect(containers()).not.toContain(id.slice(0, 12));
    expect(docker('run', '--rm', image, 'cat', '/root/notes')).toBe('unsaved');
    expect(['commondir', 'worktrees'].filter((name) => existsSync(`${main}/.git/${name}`))).toEqual([]);
  });

  it('is never replaced while something uses it', async () => {
    const repository = project();
    const { id } = startLegacy(repository);
    docker('exec', '--detach', id, 'sleep', '600');
    expect(await repository.inside('', 'cat /root/notes', ['--yes'])).toBe('unsaved');
    expect(readFileSync(`${repository.main}/.git/commondir`, 'utf8')).toBe('./\n');
  });
});
