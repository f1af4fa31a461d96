import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runsOf } from '../support/automation.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { PATIENCE } from '../support/terminal.ts';
import { devcontainerProject, fixture, FULL_ACCESS } from '../support/turns.ts';
import { makeRepository, trackContainers } from '../worktree/setup.ts';

describeWithDocker('automation, in a devcontainer', () => {
  it('follows no link out of the project, for a prompt, a state file, a fixture, an export or an import', async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host);
    const outside = `${host.root}/private`;
    host.write({ 'private/x.md': 'hunter2', [`${folder}/inbox/a.txt`]: 'a', [`${folder}/real/x.md`]: 'Ours' });
    host.write({ 'private/in.json': { triggers: [] } });
    symlinkSync(outside, `${folder}/prompts`);
    symlinkSync('real', `${folder}/inner`);
    const cli = (...args) => host.cli(args, { cwd: folder, env: { CODEX_DEVPOD_SANDBOX: 'danger-full-access' } });
    const dryRun = (...args) => cli('monitor', '--watch-path', 'inbox', '--dry-run', 'a.txt', ...args);
    const refused = { status: 1, stdout: '', stderr: expect.stringContaining('a link that leads out') };

    // These two come before the workspace has ever been opened.
    expect(await cli('trigger', 'export', 'prompts/out.json')).toMatchObject(refused);
    expect(await dryRun('--monitor-prompt', 'prompts/x.md')).toMatchObject(refused);
    expect(await cli('trigger', 'export', 'prompts')).toMatchObject(refused);
    expect(await cli('trigger', 'import', 'prompts/in.json')).toMatchObject(refused);
    expect(await dryRun('--watch-template', 'x', '--watch-state-file', 'prompts/state.json')).toMatchObject(refused);
    expect(await cli('--fixture', 'prompts/in.json', 'exec', 'go')).toMatchObject(refused);
    expect(await cli('exec', '--', '--image', 'prompts/x.md', 'go')).toMatchObject(refused);
    for (const args of [
      ['transcribe', 'prompts/x.md'],
      ['transcribe', 'real/x.md', '--output', 'prompts'],
      ['harness', '--yes', 'prompts'],
    ])
      expect(await host.cli(args, { cwd: folder })).toMatchObject(refused);
    expect(readdirSync(outside)).toEqual(['in.json', 'x.md']);

    expect((await dryRun('--monitor-prompt', 'inner/x.md')).stdout).toMatch(/^Ours/);
    expect((await cli('trigger', 'export', 'inner/out.json')).status).toBe(0);
    expect((await cli('trigger', 'export', `${outside}/out.json`)).status).toBe(0);
    expect(readdirSync(`${folder}/real`)).toEqual(['out.json', 'x.md']);
  });

  it("switches off a hook that a gateway's run plants in a session that had come to rest", async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host);
    const run = 'if [ -e plant ]; then git init -q inner && cp /bin/true inner/.git/hooks/pre-commit; fi; echo done';
    const gateway = await startGateway(host, [...FULL_ACCESS, ...fixture(host, [{ run }], { repeat: true })], {
      cwd: folder,
    });
    await gateway.complete({ prompt: 'go' });
    const sessions = async () => JSON.parse((await host.cli(['service', 'status', '--json'])).stdout).sessions;
    await expect.poll(sessions, PATIENCE).toMatchObject([{ clients: 0 }]);
    host.write({ [`${folder}/plant`]: '' });
    expect((await gateway.complete({ prompt: 'go' })).body.content).toBe('done');
    await expect.poll(() => gateway.output.stderr, PATIENCE).toContain('pre-commit');
    expect([
      existsSync(`${folder}/inner/.git`),
      (statSync(`${folder}/inner/.git/hooks/pre-commit`, { throwIfNoEntry: false })?.mode ?? 0) & 0o111,
    ]).toEqual([true, 0]);
  });

  it('calls a run interrupted when its container stops, and repeats it', async () => {
    const host = makeHost();
    const { folder, container } = await devcontainerProject(host);
    host.write({ [`${folder}/inbox/a.txt`]: 'a' });
    const steps = [{ run: '[ -e began ] && echo Done || { touch began; sleep 600; }', status: 'any' }];
    const options = ['--watch-path', 'inbox', '--watch-once', '--watch-debounce', '0.05', '--watch-template', 'Go'];
    const monitor = host.startCli([...FULL_ACCESS, ...fixture(host, steps), 'monitor', ...options], { cwd: folder });
    await expect.poll(() => existsSync(`${folder}/began`), PATIENCE).toBe(true);
    docker('stop', '--time', '0', container());
    expect(await monitor.done, monitor.output.stderr).toMatchObject({ status: 0, stdout: 'Done\n' });
    expect(await runsOf(host)).toMatchObject([
      { state: 'interrupted', error: expect.stringContaining('workspace was lost') },
      { state: 'succeeded', retryOf: 1 },
    ]);
  });

  it("makes a trigger's worktree again after it was closed", async () => {
    const config = { image: await imageWithCodex(IMAGES.debian) };
    const { host, ok, folderOf } = makeRepository({ '.devcontainer/devcontainer.json': config });
    trackContainers(host);
    const script = fixture(host, [{ run: 'git branch --show-current' }]);
    await ok([...FULL_ACCESS, ...script, '--worktree', 'night/ly', 'trigger', 'add', '--daily', '3:00', 'Nightly']);
    await ok(['worktree', 'close', '--yes', 'night/ly']);
    expect(existsSync(folderOf('night/ly'))).toBe(false);
    expect((await ok(['trigger', 'run', 'Nightly'])).stdout).toBe('night/ly\n');
  });
});

it('makes a worktree again for a trigger that was added inside it, in a subfolder', async () => {
  const { host, ok, make } = makeRepository({ 'app/file': 'x' });
  const folder = await make('fix/one');
  const options = ['--runtime', 'local', ...FULL_ACCESS, ...fixture(host, [{ run: 'pwd; git branch --show-current' }])];
  await ok([...options, 'trigger', 'add', '--disabled', '--daily', '3:00', 'Nightly'], { cwd: `${folder}/app` });
  await ok(['worktree', 'close', '--yes', 'fix/one']);
  expect((await ok(['trigger', 'run', 'Nightly'])).stdout).toBe(`${folder}/app\nfix/one\n`);
});
