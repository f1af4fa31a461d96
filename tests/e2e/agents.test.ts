import { existsSync, readFileSync, renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker, docker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { sessionsOf } from '../support/service.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

/** A row is its title and, on the next line, its state. */
const row = (title, state) => new RegExp(`${title} .*\\n +${state} `);

async function select(terminal, title) {
  const selected = new RegExp(`› . ${title} `);
  await terminal.waitFor(title);
  await expect
    .poll(() => selected.test(terminal.screen()) || terminal.press('Down'), { ...PATIENCE, interval: 400 })
    .toBe(true);
}

async function backToList(terminal) {
  await terminal.say('/quit');
  await terminal.waitFor(/Command Center[^]*enter open/);
}

describeWithDocker('the Command Center', () => {
  it('follows, joins and stops the conversations of two workspaces, and keeps each model to its own', async () => {
    const host = makeHost();
    const [shop, blog] = [await devcontainerProject(host, {}, 'shop'), await devcontainerProject(host, {}, 'blog')];
    // This rule makes Codex ask, though there is no sandbox to leave.
    host.write({ 'home/.codex/rules/ask.rules': 'prefix_rule(pattern=["uname"], decision="prompt")' });
    host.write({ 'shop/seal.txt': '', 'blog/seal-elsewhere.txt': '' });
    const argsOf = ({ folder }) => ['-w', folder, '--yes', ...FULL_ACCESS];
    const { id: own } = await turn(host, argsOf(shop), [{ say: 'ours' }], { prompt: 'Seal prices' });
    const isShopRunning = () => docker('inspect', '--format', '{{.State.Running}}', shop.container()) === 'true';
    docker('kill', shop.container());

    const slow = [{ run: 'until [ -e go ]; do sleep 0.1; done' }, { run: 'uname -s' }, { run: 'touch on; sleep 600' }];
    const detach = ['exec', '--detach', 'Walrus post', '--', '--ask-for-approval', 'on-request'];
    const detached = await host.cli([...argsOf(blog), ...fixture(host, slow), ...detach]);
    const foreign = detached.stdout.trim();
    const tool = (name, more) => ({ call: `codex_tui__${name}`, ...more });
    const refused = { expect: 'not from this workspace' };
    const steps = [
      tool('list_threads', { expect: own, reject: foreign }),
      tool('read_thread', { arguments: { threadId: own }, expect: 'Seal prices' }),
      tool('read_thread', { arguments: { threadId: foreign }, ...refused }),
      tool('set_thread_title', { arguments: { threadId: foreign, title: 'Taken' }, ...refused }),
      { run: 'pwd' },
      { reject: 'Walrus', say: 'Looked from {{output}}' },
    ];
    const terminal = openTerminal(host, { cwd: '/' });
    terminal.start('agents', ...FULL_ACCESS, ...fixture(host, steps));
    await terminal.waitFor(row('blog: Walrus post', 'Working'));
    await terminal.waitFor(row('shop: Seal prices', 'Inactive'));
    host.write({ 'blog/go': '' });
    await terminal.waitFor(row('blog: Walrus post', 'Needs input'));

    await select(terminal, 'blog: Walrus post');
    terminal.press('Enter');
    await terminal.waitFor(/Would you like to run[^]*uname -s/);
    // The TUI ignores the keys that come just after a question has appeared.
    await expect.poll(() => existsSync(`${blog.folder}/on`) || terminal.press('Enter'), PATIENCE).toBe(true);
    await backToList(terminal);
    await terminal.waitFor(row('blog: Walrus post', 'Working'));
    expect(isShopRunning()).toBe(false);

    await select(terminal, 'shop: Seal prices');
    terminal.press('n');
    await terminal.ready(shop.directory);
    await terminal.say('Look around');
    await terminal.waitFor(/Looked from|Fixture step/);
    expect(terminal.screen()).toContain(`Looked from ${shop.directory}`);
    terminal.type('@seal');
    await terminal.waitFor('seal.txt');
    expect(terminal.screen()).not.toContain('elsewhere');
    terminal.press('C-u');
    await backToList(terminal);

    await select(terminal, 'blog: Walrus post');
    terminal.press('r');
    await terminal.say(' two');
    await terminal.waitFor(row('blog: Walrus post two', 'Working'));
    terminal.press('x');
    await terminal.waitFor(row('blog: Walrus post two', 'Inactive'));
    await expect.poll(() => docker('top', blog.container()), PATIENCE).not.toContain('sleep 600');
    const stopped = { id: foreign, title: 'Walrus post two', state: 'interrupted' };
    expect(await sessionsOf(host)).toContainEqual(expect.objectContaining(stopped));
    terminal.press('C-c');
    expect(await terminal.status()).toBe(0);
  });
});

it('lists and opens with no service, outlasts a workspace that is gone, and gives the terminal back', async () => {
  const host = makeHost({ CI: 'true' });
  host.write({ 'kept/file': '', 'gone/file': '' });
  const inFolder = (name) => ['-w', `${host.root}/${name}`, '--runtime', 'local', ...FULL_ACCESS];
  await turn(host, inFolder('kept'), [{ say: 'First answer' }], { prompt: 'Old work' });
  const terminal = openTerminal(host);
  const steps = fixture(host, [{ run: 'pwd' }, { expect: 'First answer', say: 'Again in {{output}}' }]).join(' ');
  terminal.enter(
    `stty -g >before; codex-devpod agents ${FULL_ACCESS.join(' ')} ${steps}; s=$?; stty -g >after; (exit $s)`,
  );
  await terminal.waitFor('kept: Old work');
  await host.cli([...inFolder('gone'), ...fixture(host, [{ fail: 'No luck' }]), 'exec', 'Later work']);
  await terminal.waitFor(row('gone: Later work', 'Error'));

  await select(terminal, 'kept: Old work');
  terminal.press('p');
  await terminal.waitFor(/Pinned.*\n.*kept: Old work/);
  terminal.press('Enter');
  await terminal.ready(`${host.root}/kept`);
  await terminal.say('Go on');
  await terminal.waitFor(`Again in ${host.root}/kept`);
  await backToList(terminal);

  renameSync(`${host.root}/gone`, `${host.root}/moved`);
  await select(terminal, 'gone: Later work');
  terminal.press('Enter');
  await terminal.waitFor(/codex-devpod: .*gone[^]*Back to the list/);
  terminal.press('Down', 'Enter');
  expect(await terminal.status()).toBe(1);
  expect(terminal.tmux('display', '-p', '#{alternate_on} #{mouse_any_flag} #{cursor_flag}').trim()).toBe('0 0 1');
  expect(readFileSync(`${host.root}/after`, 'utf8')).toBe(readFileSync(`${host.root}/before`, 'utf8'));
  expect(host.services()).toEqual([]);
  expect(readFileSync(`${host.codexHome}/config.toml`, 'utf8')).not.toContain('projects');
});

it('needs a terminal', async () => {
  const { status, stderr } = await makeHost().cli(['agents']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('codex-devpod sessions')]);
});
