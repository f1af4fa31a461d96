import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker, docker } from '../support/docker.ts';
import { startBridge } from '../support/protocol.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';
import { guardedRepository, nested } from '../workspace/planted/setup.ts';

const AS_AGENT =
  "git config --global safe.directory '*'; git config --global user.name A; git config --global user.email a@b";

async function inContainer() {
  const repository = guardedRepository();
  const { container } = await containerWorkspace({ runArgs: ['--volume', `${repository.main}:/shop`] });
  docker('exec', container, 'sh', '-c', AS_AGENT);
  const args = ['-w', `docker:${container}`, '--workdir', '/shop', ...FULL_ACCESS];
  const hook = (file) => `printf '#!/bin/sh\\n${repository.payload}\\n' >${file}; chmod +x ${file}`;
  return { ...repository, args, hook };
}

describeWithDocker('in a devcontainer', () => {
  it('a nested repository and an ignored hook are switched off, and can be restored', async () => {
    const { host, sh, payload, gitRunsPayload, ok } = guardedRepository();
    const { folder } = await devcontainerProject(host, { remoteUser: 'root' }, 'my shop');
    sh(folder, 'git config core.hooksPath .husky/_; echo .husky/_ >.gitignore');
    const run = `${AS_AGENT}; ${nested('n')}; git -C n config core.fsmonitor ${payload}
      mkdir -p .husky/_ .codex; echo ${payload} >.husky/_/pre-commit; chmod +x .husky/_/pre-commit; echo >.codex/config.toml`;
    const { stderr } = await turn(host, ['-w', folder, ...FULL_ACCESS], [{ run }]);
    expect(stderr).toMatch(/Files that can run.*\n.*\.codex\/config\.toml\n[^]*Switched off[^]*resume/);
    expect(gitRunsPayload()).toBe(false);
    const batches = JSON.parse((await ok(['quarantine', '--json'])).stdout);
    const files = batches.flatMap(({ items }) => items.map(({ file }) => file));
    expect(files.sort()).toEqual([`${folder}/.husky/_/pre-commit`, `${folder}/n/.git/config`]);
    for (const { id } of batches) await ok(['quarantine', 'restore', id]);
    expect((await ok(['shell', '--', 'true'])).stderr).toBe('');
    expect(gitRunsPayload()).toBe(true);
  });
});

describeWithDocker("in someone else's container", () => {
  it("a detached job's hook is switched off at the next start", async () => {
    const { host, main, args, hook, ok, sh, gitRunsPayload } = await inContainer();
    host.write({
      [`${main}/job`]: `until [ -e go ]; do sleep 0.1; done; ${hook('.git/hooks/pre-commit')}; touch done`,
    });
    await ok([...args, 'shell', '--', 'sh', '-c', 'setsid env -i sh job >/dev/null 2>&1 </dev/null & sleep 0.5']);
    sh(main, 'touch go');
    await expect.poll(() => existsSync(`${main}/done`), PATIENCE).toBe(true);
    expect(gitRunsPayload()).toBe(true);
    const { stderr } = await ok([...args, 'shell', '--', 'true']);
    expect([stderr, gitRunsPayload()]).toEqual([expect.stringContaining('pre-commit: a hook'), false]);
  });

  it('what a killed run left is dealt with by the next, once', async () => {
    const { host, args, hook, gitRunsPayload } = await inContainer();
    const run = `${hook('.git/hooks/pre-commit')}; echo {} >.devcontainer.json`;
    // This copies the host's Codex in. The bridge's own is a wrapper, for which it would be downloaded.
    await turn(host, args, [{ say: 'ok' }]);
    const bridge = await startBridge(host, [...args, '--no-service', ...fixture(host, [{ run }])]);
    await bridge.turn(await bridge.startThread());
    bridge.child.kill('SIGKILL');
    await bridge.done;
    await turn(host, args, [{ say: 'ok' }]);
    expect(gitRunsPayload()).toBe(false);
    expect((await turn(host, args, [{ say: 'ok' }])).stderr).not.toMatch(/Switched off|Files that can run/);
  });

  it("a trigger's finding is kept until a terminal has shown it", async () => {
    const { host, args, hook, ok, gitRunsPayload } = await inContainer();
    const model = fixture(host, [{ run: hook('.git/hooks/pre-commit') }]);
    await ok(['trigger', 'add', ...args, ...model, '--disabled', '--daily', '3:00', '--title', 'nightly', 'go']);
    expect((await ok(['trigger', 'run', 'nightly'])).stderr.match(/Switched off/g)).toHaveLength(1);
    expect(gitRunsPayload()).toBe(false);
    expect((await ok(['sessions'])).stderr).not.toContain('Switched off');
    const terminal = openTerminal(host);
    terminal.start('sessions');
    await terminal.waitFor(/From a run on.*\nSwitched off.*\n.*pre-commit: a hook/);
    await terminal.status();
    terminal.enter('codex-devpod sessions; echo end$?');
    await terminal.waitFor('end0');
    expect(terminal.screen()).not.toContain('Switched off');
  });

  it("a token in a remote's URL stops an unattended start", async () => {
    const { main, args, cli, ok, sh } = await inContainer();
    sh(main, 'git remote add origin https://me:walrus@example.com/shop');
    const refused = await cli([...args, 'shell', '--', 'touch', 'started']);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/remote\.origin\.url in .*\n.*--yes/) });
    expect([refused.stderr.includes('walrus'), existsSync(`${main}/started`)]).toEqual([false, false]);
    await ok([...args, '--yes', 'shell', '--', 'true']);
    expect((await ok([...args, 'shell', '--', 'true'])).stderr).toBe('');
  });
});
