import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { quoteCommand } from '../../lib/system/quote.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { devcontainerProject, fixture, FULL_ACCESS } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const count = (text, part) => text.split(part).length - 1;

describe('exec on a terminal', () => {
  // The clipboard, the title, a cleared screen, an 8-bit CSI, and red.
  const run = String.raw`printf 'one\033]52;c;aGk=\007 two\033]0;title\007\033[2J\302\2332J \033[31mthree\033[0m\n'`;

  it('passes only text and colour, and prints the answer once', async () => {
    const host = makeHost();
    const terminal = openTerminal(host);
    const log = host.write({ 'terminal.log': '' });
    terminal.tmux('pipe-pane', `cat > ${log}`);
    terminal.type(
      `${quoteCommand(['codex-devpod', ...LOCAL, ...fixture(host, [{ run }, { say: 'Answer: {{output}}' }]), 'exec', 'go'])}\n`,
    );
    await expect.poll(() => readFileSync(log, 'utf8'), PATIENCE).toContain('To continue this conversation');
    const written = readFileSync(log, 'utf8');
    for (const sequence of ['\x1b]', '\x1b[2J', '\x9b', '\x07']) expect(written).not.toContain(sequence);
    expect(count(written, 'one two \x1b[31mthree')).toBe(2);
    expect(count(written, 'Answer: one two')).toBe(1);
  });

  it('filters stdout alone, and leaves a file exact', async () => {
    const host = makeHost();
    const terminal = openTerminal(host);
    const command = quoteCommand(['codex-devpod', ...LOCAL, ...fixture(host, [{ run }]), 'exec', 'go']);
    terminal.enter(`${command} 2>log.txt; echo finished $?`);
    await terminal.waitFor('finished 0');
    expect(terminal.screen()).toMatch(/^one two three$/m);
    expect(terminal.tmux('display-message', '-p', '#{pane_title}')).not.toBe('title\n');
    expect(readFileSync(`${host.root}/log.txt`, 'utf8')).toContain('one\x1b]52;c;aGk=\x07 two');
  });
});

describe('the TUI', () => {
  it.each([
    ['after a turn', '220', { say: 'all done' }, 'Worked for', /\nToken usage: total=70 .*\n.*: To continue/],
    ['during a turn, in a narrow window', '80', { run: 'sleep 60' }, 'sleep 60', /turn has been stopped/],
  ])('takes a prompt, and leaves only a command that works %s', async (_, columns, step, sign, ending) => {
    const host = makeHost();
    const terminal = openTerminal(host);
    terminal.tmux('resize-window', '-x', columns, '-y', '40');
    const command = ['codex-devpod', 'Fix the bug', ...LOCAL, ...fixture(host, [step])];
    terminal.enter(`echo earlier output; ${quoteCommand(command)}`);
    await terminal.waitFor(sign);
    expect(terminal.screen()).toContain('› Fix the bug');
    await terminal.say('/quit');
    if (step.run) {
      await terminal.waitFor('Leave it running');
      terminal.press('Down', 'Enter');
    }
    expect(await terminal.status()).toBe(0);
    expect(JSON.parse((await host.cli(['sessions', '--json'])).stdout)[0].state).toBe(
      step.run ? 'interrupted' : 'idle',
    );
    const screen = terminal.screen();
    expect(screen).toMatch(/earlier output\nDisconnected/);
    expect(screen).not.toMatch(/--remote|reconnect/);
    expect(screen).toMatch(ending);
    expect(screen).toMatch(/^codex-devpod .*resume \S+$/m);
  });
});

describeWithDocker('a notice about a port', () => {
  it('is seen once: in the TUI, or on the terminal under exec', async () => {
    const host = makeHost();
    const server = createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { port } = server.address();
    const { folder } = await devcontainerProject(host, { forwardPorts: [port] });
    const args = [folder, '--yes', ...FULL_ACCESS, ...fixture(host, [{ say: 'ok' }])];
    const { stderr } = await host.cli([...args, 'exec', 'go']);
    expect(count(stderr, `port ${port} in the workspace`), stderr).toBe(1);

    const terminal = openTerminal(host);
    terminal.start(...args, '--memory', '1g');
    await terminal.waitFor(/Ask Codex to do anything/);
    await terminal.waitFor(/OpenAI Codex[^]*Not using --memory[^]*is taken on the host, so .* is at localhost:\d+/);
    expect(count(terminal.screen(), `port ${port} in the workspace`)).toBe(1);
    expect(await terminal.quit()).toBe(0);
    expect(terminal.screen()).not.toMatch(/localhost:|--remote/);
  });
});
