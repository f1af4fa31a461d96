import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { sessionsOf, stateOf } from '../support/service.ts';
import { sshWorkspace } from '../support/ssh.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;

const PLACES = {
  Docker: async () => containerWorkspace(),
  async OpenSSH(host) {
    const { workspace, container } = sshWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    return { container, args: [workspace, ...FULL_ACCESS] };
  },
  async DevPod(host) {
    const { project, container } = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    return { container, args: [project, ...FULL_ACCESS] };
  },
};

describeWithDocker('a turn whose terminal is killed', () => {
  it.each(Object.keys(PLACES))('goes on, waits for its approval, and is joined live, on %s', async (place) => {
    const host = makeHost();
    const { container, args } = await PLACES[place](host);
    const sh = (script) => docker('exec', container, 'sh', '-c', script);
    // This rule makes Codex ask, though there is no sandbox to leave.
    host.write({ 'home/.codex/rules/ask.rules': 'prefix_rule(pattern=["uname"], decision="prompt")' });
    const first = `echo ran >>/tmp/runs; echo early-$((1+1)); ${until('/tmp/go')}; echo late-$((2+2))`;
    const steps = [
      { run: first, arguments: { yield_time_ms: 30_000 }, expect: ['early-2', 'late-4'] },
      { run: 'uname -s' },
      { say: 'The system is {{output}}.' },
    ];
    const before = openTerminal(host);
    before.start(...args, ...fixture(host, steps), 'Look around');
    await expect.poll(() => sh('cat /tmp/runs || :'), PATIENCE).toBe('ran');
    before.tmux('kill-server');
    await expect
      .poll(() => sessionsOf(host), PATIENCE)
      .toMatchObject([{ state: 'working', pid: host.services()[0].pid }]);

    sh('touch /tmp/go');
    await expect.poll(() => stateOf(host), PATIENCE).toBe('needs-you');
    const after = openTerminal(host, { cwd: '/' });
    after.start('resume', (await sessionsOf(host))[0].shortId);
    await after.waitFor(/Would you like to run[^]*uname -s/);
    // The TUI ignores the keys that come just after a question has appeared.
    await expect.poll(() => after.press('Enter') + after.screen(), PATIENCE).toContain('The system is Linux.');
    after.press('C-t');
    await after.waitFor(/early-2\s+late-4/);
    after.press('C-t');
    expect(sh('cat /tmp/runs')).toBe('ran');
    expect(await after.quit()).toBe(0);
    expect((await host.cli(['sessions', '--answer'])).stdout).toBe('The system is Linux.\n');
    await expect.poll(() => docker('top', container), PATIENCE).not.toContain('exec-server');
  });
});

describe('the TUI', () => {
  it('offers to leave its turn running, shows the rest of a running command on return, and obeys Ctrl-C', async () => {
    const host = makeHost();
    const run = `echo early-$((1+1)); touch began; ${until('go')}; echo late-$((2+2))`;
    const steps = [{ run, arguments: { yield_time_ms: 30_000 } }, { run: 'touch again; sleep 600' }];
    const terminal = openTerminal(host);
    terminal.start(...LOCAL, ...fixture(host, steps), 'Take your time');
    await expect.poll(() => existsSync(`${host.root}/began`), PATIENCE).toBe(true);
    await terminal.say('/quit');
    await terminal.waitFor('Leave it running');
    terminal.press('Enter');
    expect(await terminal.status()).toBe(0);
    expect(await stateOf(host)).toBe('working');

    terminal.enter(/^codex-devpod .*resume \S+$/m.exec(terminal.screen())[0]);
    await terminal.waitFor(/Take your time[^]*esc to interrupt/);
    host.write({ go: '' });
    await expect.poll(() => existsSync(`${host.root}/again`), PATIENCE).toBe(true);
    terminal.press('C-c');
    await expect.poll(() => stateOf(host), PATIENCE).toBe('interrupted');
    terminal.press('C-t');
    await terminal.waitFor(/early-2\s+late-4/);
  });
});

describe('exec', () => {
  it('ends its turn and its commands when it is killed, in a session that stays warm', async () => {
    const host = makeHost();
    const model = fixture(host, [{ run: 'echo $$ $PPID >ids.new; mv ids.new ids; exec sleep 600' }], { repeat: true });
    const { child } = host.startCli([...LOCAL, ...model, 'exec', 'go']);
    await expect.poll(() => existsSync(`${host.root}/ids`), PATIENCE).toBe(true);
    const [command, server] = readFileSync(`${host.root}/ids`, 'utf8').trim().split(' ');
    child.kill('SIGKILL');
    await expect.poll(() => existsSync(`/proc/${command}`), PATIENCE).toBe(false);
    await expect.poll(() => sessionsOf(host), PATIENCE).toMatchObject([{ state: 'interrupted', inUse: false }]);
    expect(existsSync(`/proc/${server}`)).toBe(true);
  });

  it('leaves its turn running with --detach, and sessions puts those that need the user first', async () => {
    const host = makeHost();
    host.write({ 'home/.codex/rules/ask.rules': 'prefix_rule(pattern=["uname"], decision="prompt")' });
    const detach = async (steps, ...more) => {
      const { stdout, stderr } = await host.cli([...LOCAL, ...fixture(host, steps), 'exec', '--detach', '-', ...more], {
        input: 'caf\u00e9',
      });
      expect(stdout, stderr).toMatch(/^[\da-f-]{36}\n$/);
      return stdout.trim();
    };
    const asks = await detach([{ run: 'uname' }], '--codex-arg=--ask-for-approval=on-request');
    const works = await detach([{ run: until('go') }, { say: 'Done with {{prompt}}' }]);
    const fails = await detach([{ fail: 'No luck.' }]);
    const { id: idle } = await turn(host, LOCAL, [{ say: 'ok' }]);
    const states = async () => (await sessionsOf(host)).map(({ id, state }) => [id, state]);
    await expect.poll(states, PATIENCE).toEqual([
      [asks, 'needs-you'],
      [works, 'working'],
      [idle, 'idle'],
      [fails, 'failed'],
    ]);
    const answer = (id) => host.cli(['sessions', '--answer', id]);
    expect(await answer(works)).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('still working'),
    });
    expect(await answer(fails)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('No luck.') });
    expect((await host.cli(['exec', '--session-id', works, 'more'])).stderr).toContain('A turn is still running');

    host.write({ go: '' });
    await expect.poll(() => answer(works), PATIENCE).toMatchObject({ status: 0, stdout: 'Done with caf\u00e9\n' });
    await turn(host, [...FULL_ACCESS, '--session-id', works], [{ expect: 'Done with', say: 'again' }]);
  });

  it.each([
    [['--no-service', 'go'], 2, 'turned off here'],
    [['go', '--', '--ephemeral'], 2, 'does not work with --detach'],
    [['-'], 1, 'The turn did not begin'],
  ])('refuses --detach %j', async (words, status, text) => {
    const host = makeHost();
    const result = await host.cli([...LOCAL, ...fixture(host, [{ say: 'ok' }]), 'exec', '--detach', ...words]);
    expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(text) });
  });
});
