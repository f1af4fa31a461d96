import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { stateOf } from '../support/service.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, devcontainerProject, fixture } from '../support/turns.ts';

describeWithDocker('the real TUI', () => {
  it('goes from a first run through a turn, exit and resume', async () => {
    const host = makeHost({ MADE_UP_TOKEN: 'walrus-41' });
    const { folder, directory } = await devcontainerProject(host, {
      remoteEnv: { TOKEN: '${localEnv:MADE_UP_TOKEN}' },
    });
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start(...fixture(host, [{ run: 'echo "$(id -un) in $PWD with $TOKEN"' }]));
    await terminal.waitFor(/MADE_UP_TOKEN[^]*Yes/);
    terminal.press('y');
    await terminal.waitFor('Rely on the container alone');
    terminal.press('Down', 'Down', 'Enter');
    await terminal.ready(directory);
    await terminal.say('first question');
    await terminal.waitFor(`dev in ${directory} with walrus-41`);
    // The answer shows before the turn has ended, and until then Ctrl-C only interrupts.
    await expect.poll(() => stateOf(host), PATIENCE).toBe('idle');
    await terminal.waitFor('Worked for');
    expect(terminal.screen()).not.toContain('warning');

    await terminal.resize(100, 30);
    await terminal.resize(220, 60);
    terminal.press('C-c');
    expect(await terminal.status()).toBe(0);
    const [, id] = /^codex-devpod .*resume (\S+)\n\[0\]/m.exec(terminal.screen());

    terminal.enter('cd /');
    terminal.start(
      ...fixture(host, [{ run: 'pwd' }, { expect: 'first question', say: 'again in {{output}}' }]),
      'resume',
      id,
    );
    await terminal.waitFor('first question');
    await terminal.ready(directory);
    await terminal.say('second question');
    await terminal.waitFor(`again in ${directory}`);
    expect(await terminal.quit()).toBe(0);
    expect(readFileSync(`${host.codexHome}/config.toml`, 'utf8')).not.toContain('projects');
  });

  it("continues a trigger's conversation, which until then is not among the user's own", async () => {
    const host = makeHost();
    const { args, directory } = await containerWorkspace();
    const steps = [{ say: 'the night went well' }];
    const added = await host.cli([
      ...args,
      ...fixture(host, steps),
      'trigger',
      'add',
      '--daily',
      '03:00',
      '--title',
      'night',
      'go',
    ]);
    expect(added.status, added.stderr).toBe(0);
    expect((await host.cli(['trigger', 'run', 'night'])).stdout).toBe('the night went well\n');
    const sessions = async () => JSON.parse((await host.cli(['sessions', '--json'])).stdout);
    expect(await sessions()).toEqual([]);

    const terminal = openTerminal(host);
    terminal.start('runs', 'resume', '1');
    await terminal.waitFor('the night went well');
    await terminal.ready(directory);
    expect(await sessions()).toHaveLength(1);
  });

  it("passes on a prompt, and Codex's own exit status", async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const terminal = openTerminal(host);
    const steps = fixture(host, [{ expect: 'from the command line', say: 'heard you' }]);
    terminal.start(...args, ...steps, '--', '--model', 'my-model', 'from the command line');
    await terminal.waitFor(/heard you[^]*my-model/);
    expect(await terminal.quit()).toBe(0);
    terminal.start(...args, ...steps, '--', '--no-such-option');
    await terminal.waitFor('unexpected argument');
    expect(await terminal.status()).toBe(2);
  });

  it('keeps a command that Codex would run on the host from running, wherever it stands', async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const { status, stderr } = await host.cli([
      ...args,
      ...fixture(host, [{ say: '' }]),
      '--',
      '--oss',
      'sandbox',
      'touch',
      `${host.root}/ran`,
    ]);
    expect(stderr).toContain('only supported for interactive TUI commands');
    expect(status).toBe(1);
  });
});
