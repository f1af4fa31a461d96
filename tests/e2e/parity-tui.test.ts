import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { gitWorkspace, PNG } from '../support/project.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

/** A turn that says where it ran, as `label: user in directory`. */
const where = (label, checks = {}) => [{ run: 'echo "$(id -un) in $PWD"' }, { ...checks, say: `${label}: {{output}}` }];

async function close(terminal, view, key = 'Escape') {
  terminal.press(key);
  await expect.poll(terminal.screen, PATIENCE).not.toMatch(view);
}

describeWithDocker('the real TUI, on a project that is not on the host', () => {
  it('runs !command, /diff, the status line, @, images and /review there', async () => {
    const host = makeHost();
    const { args, directory, base } = await gitWorkspace();
    host.write({
      'home/.codex/config.toml': 'tui.status_line = ["model", "current-dir", "git-branch"]',
      'walrus-on-host.txt': '',
      'attached.png': Buffer.from(PNG, 'base64'),
    });
    const steps = [
      { expect: '[input_image]', say: 'saw the attachment' },
      { run: 'touch walrus-by-agent.txt' },
      { expect: ['42 from dev', 'Exit code: 3', 'The command was stopped'], say: 'saw your commands' },
      { call: 'view_image', arguments: { path: 'pixel.png' }, expect: 'image', reject: 'unable' },
      { expect: 'look at pixel.png', say: 'saw the pixel' },
      ...where('branch', { expect: `git diff ${base}` }),
      ...where('commit', { expect: `commit ${base}` }),
      ...where('uncommitted', { expect: 'untracked' }),
    ];
    const terminal = openTerminal(host);
    terminal.start(...args, ...fixture(host, steps), '--', '--image', 'attached.png', 'what is this');
    await terminal.waitFor('saw the attachment');
    await terminal.waitFor(`${directory} · topic`);

    await terminal.say('!echo $((6 * 7)) from $(id -un); exit 3');
    await terminal.waitFor('42 from dev');
    await terminal.say('!echo $((7 * 7)) so far; sleep 600');
    await terminal.waitFor(/49 so far[^]*esc to interrupt/);
    await close(terminal, 'esc to interrupt');
    await terminal.say('what did I run');
    await terminal.waitFor('saw your commands');

    const search = async (text) => {
      terminal.type(`@${text}`);
      await terminal.waitFor(/Mentions[^]*(File\b|no matches)/);
      const shown = terminal.screen().split('Mentions')[1];
      terminal.press(...Array(text.length + 1).fill('BSpace'));
      await expect.poll(terminal.screen, PATIENCE).not.toContain('Mentions');
      return shown;
    };
    await expect.poll(() => search('walrus'), PATIENCE).toContain('walrus-by-agent.txt');
    expect(await search('walrus')).not.toMatch(/on-host|built/);
    terminal.type('look at @pixel');
    await terminal.waitFor(/pixel\.png +\.\//);
    await close(terminal, 'Mentions', 'Tab');
    await terminal.say('please');
    await terminal.waitFor('saw the pixel');

    await terminal.say('/diff');
    await terminal.waitFor('not-committed');
    await close(terminal, 'esc close');
    await terminal.say('/review main');
    await terminal.waitFor(`branch: dev in ${directory}`);
    await terminal.say(`/review ${base.slice(0, 10)}`);
    await terminal.waitFor(`commit: dev in ${directory}`);
    await terminal.say('/review');
    await terminal.waitFor('Select a review preset');
    terminal.press('Down', 'Enter');
    await terminal.waitFor(`uncommitted: dev in ${directory}`);
    expect(await terminal.quit()).toBe(0);
  });

  it('keeps /init, /side, /fork, /new and a long /goal there, and says what it cannot do', async () => {
    const host = makeHost();
    const { args, directory } = await containerWorkspace();
    const steps = [
      ...where('init', { expect: 'AGENTS.md' }),
      ...where('side'),
      ...where('fork', { expect: 'init: dev' }),
      ...where('new', { reject: 'init: dev' }),
      { run: 'tail -c 9 ~/.cache/codex-devpod.*/home/attachments/*/*', expect: 'at last' },
      { expect: '/home/dev/.cache/', fail: 'the goal was read' },
    ];
    const terminal = openTerminal(host);
    terminal.start(...args, ...fixture(host, steps));
    await terminal.ready(directory);
    const expectAfter = async (command, text) => {
      await terminal.say(command);
      await terminal.waitFor(text);
    };
    await expectAfter('/init', `init: dev in ${directory}`);
    await expectAfter('/side where are you', `side: dev in ${directory}`);
    await close(terminal, 'Side from', 'C-c');
    await expectAfter('/fork', 'Fork created');
    await expectAfter('and now', `fork: dev in ${directory}`);
    await expectAfter('/pwd', new RegExp(`directory.*${directory}`));
    await expectAfter('/cd /tmp', 'Changing directories is not supported');
    await expectAfter('/ps', 'No background terminals');
    await expectAfter('/hooks', 'PreToolUse');
    await close(terminal, 'PreToolUse');
    await expectAfter('/rc', 'Remote control requires');
    await close(terminal, 'Remote control requires');
    await expectAfter('/daemon', 'Not connected to the local background server');
    await close(terminal, 'Not connected');

    await expectAfter('/export', 'Save to file');
    terminal.press('Down', 'Enter');
    await terminal.waitFor('Save conversation');
    terminal.press('Enter');
    await terminal.waitFor(/Saved conversation to\s+\S+\.md/);
    expect(readFileSync(/Saved conversation to\s+(\S+)/.exec(terminal.screen())[1], 'utf8')).toContain('fork: dev');

    await terminal.say('/new');
    await expect.poll(terminal.screen, PATIENCE).not.toContain('fork: dev');
    await expectAfter('once more', `new: dev in ${directory}`);
    terminal.tmux('set-buffer', 'a long objective '.repeat(300));
    terminal.type('/goal ');
    await terminal.waitFor('› /goal');
    terminal.tmux('paste-buffer', '-p');
    await expectAfter(' at last', 'the goal was read');
    expect(existsSync(`${host.codexHome}/attachments`)).toBe(false);
  });

  it("forks from the command line, and shows the model no other project's conversation", async () => {
    const host = makeHost();
    const { args, directory } = await containerWorkspace();
    const { id: own } = await turn(host, args, [{ say: 'ours' }], { prompt: 'about the seal' });
    const elsewhere = (await containerWorkspace()).args;
    const { id: foreign } = await turn(host, elsewhere, [{ say: 'theirs' }], { prompt: 'about the walrus' });
    const read = (threadId) => ({ call: 'codex_tui__read_thread', arguments: { threadId } });
    const steps = [
      { call: 'codex_tui__list_threads', expect: own, reject: foreign },
      { ...read(own), expect: 'about the seal' },
      { ...read(foreign), expect: 'not from this workspace' },
    ];
    const terminal = openTerminal(host);
    terminal.start(
      ...args,
      ...fixture(host, [...where('forked', { expect: 'seal' }), ...steps, { reject: 'walrus', say: 'looked' }]),
      'fork',
      own,
    );
    await terminal.ready(directory);
    await terminal.say('and here');
    await terminal.waitFor(`forked: dev in ${directory}`);
    // Only a conversation that began in the TUI has its tools.
    await terminal.say('/new');
    await expect.poll(terminal.screen, PATIENCE).not.toContain('forked: dev');
    await terminal.say('look around');
    await terminal.waitFor(/looked|Fixture step/);
    expect(terminal.screen()).toContain('looked');
  });

  it('leaves a host folder of the same name alone, in new and resumed runs', async () => {
    const host = makeHost();
    const directory = `${host.root}/same name`;
    mkdirSync(directory);
    const git = (...words) => execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...words]);
    git('init', '--quiet', directory);
    git('-C', directory, 'commit', '--allow-empty', '--message', 'Only on the host');
    const { args, sh } = await containerWorkspace({ directory });
    const { id, answer } = await turn(host, args, [{ run: 'touch new; pwd' }], { cwd: directory });
    expect(answer).toBe(directory);

    const terminal = openTerminal(host, { cwd: directory });
    terminal.start(...args, ...fixture(host, [{ run: 'touch resumed' }, ...where('resumed')]), 'resume', id);
    await terminal.ready(directory);
    await terminal.say('again');
    await terminal.waitFor(`resumed: dev in ${directory}`);
    await terminal.say('!touch typed; echo "typed in $PWD"');
    await terminal.waitFor(`typed in ${directory}`);
    sh('git init -qb there && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m "Made there"');
    await terminal.say('/review');
    await terminal.waitFor('Select a review preset');
    terminal.press('Enter');
    await terminal.waitFor(/Current branch: there[^]*there/);
    terminal.press('Escape');
    await terminal.waitFor('Select a review preset');
    terminal.press('Down', 'Down', 'Enter');
    await terminal.waitFor(/Select a commit[^]*Made there/);
    expect(terminal.screen()).not.toContain('Only on the host');
    expect([sh('ls'), readdirSync(directory)]).toEqual(['new\nresumed\ntyped', ['.git']]);
  });
});
