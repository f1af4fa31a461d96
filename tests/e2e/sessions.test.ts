import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { noteConversation } from '../../lib/conversations/index-file.ts';
import { serveFixture } from '../../lib/providers/fixture/server.ts';
import { remember } from '../../lib/workspace/memory.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { CODEX, makeHost } from '../support/host.ts';
import { childrenOf, listenersOf, stillRunning } from '../support/processes.ts';
import { connectClient, startBridge } from '../support/protocol.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const OK = [{ say: 'ok' }];

const sessions = async (host, ...args) => JSON.parse((await host.cli(['sessions', '--json', ...args])).stdout);
const titles = async (host, ...args) => (await sessions(host, ...args)).map(({ title }) => title);

function talkIn(host, project, prompt) {
  host.write({ [`${project}/sub/file`]: '' });
  return turn(host, LOCAL, OK, { cwd: `${host.root}/${project}`, prompt });
}

/** Makes a model of the test's the user's own provider. Gives the credentials that it is shown. */
async function ownProvider(host, steps, setting = '') {
  const model = await serveFixture({ steps });
  const base = /base_url="(.*?)"/.exec(model.configArgs.join(' '))[1];
  const shown = [];
  const server = createServer(async (request, response) => {
    shown.push(request.headers.authorization);
    const headers = { authorization: `Bearer ${Object.values(model.env)[0]}` };
    const reply = await fetch(`${base}/responses`, { method: 'POST', headers, body: request, duplex: 'half' });
    response.writeHead(reply.status, { 'content-type': 'text/event-stream' }).end(await reply.text());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => [model, server].forEach((part) => part.close()));
  host.write({
    'home/.codex/config.toml': `model_provider = "own"
analytics.enabled = false
features.plugins = false
[model_providers.own]
name = "Own"
base_url = "http://127.0.0.1:${server.address().port}"
${setting}`,
  });
  return shown;
}

describe('sessions', () => {
  it('lists, searches and narrows, and drops what plain Codex archives or deletes', async () => {
    const host = makeHost();
    expect(await host.cli(['sessions'])).toMatchObject({ status: 0, stdout: '' });
    const first = await talkIn(host, 'shop', 'Fix the caf\u00e9 menu');
    const second = await talkIn(host, 'blog', 'Write\na post');
    expect((await host.cli(['sessions'], { cwd: '/' })).stdout.split('\n')).toEqual([
      'ID        TITLE              WORKSPACE  USED      STATE',
      expect.stringMatching(`^${second.id.slice(-8)}  Write a post       blog       (just now|1 min ago) +idle$`),
      expect.stringMatching(`^${first.id.slice(-8)}  Fix the caf\u00e9 menu  shop  `),
      '',
    ]);
    expect(await titles(host, 'CAFE', 'shop')).toEqual(['Fix the caf\u00e9 menu']);
    expect(await titles(host, '-w', 'blog/sub')).toEqual(['Write a post']);
    expect(await titles(host, '-w', 'blog', 'menu')).toEqual([]);
    expect((await host.cli(['sessions', '-w', 'shop'], { cwd: '/' })).stdout).toContain('menu');

    const plain = async (...args) => expect(await host.run(CODEX, args)).toMatchObject({ status: 0 });
    await plain('archive', first.id);
    expect(await titles(host)).toEqual(['Write a post']);
    await plain('unarchive', first.id);
    await plain('delete', '--force', second.id);
    expect(await titles(host)).toEqual(['Fix the caf\u00e9 menu']);
  });

  it('follows a conversation through naming, archiving and deleting', async () => {
    const host = makeHost();
    const bridge = await startBridge(host, [...LOCAL, ...fixture(host, OK)]);
    const threadId = await bridge.startThread();
    expect(await sessions(host)).toEqual([]);
    await bridge.turn(threadId, 'a question');
    await bridge.call('thread/name/set', { threadId, name: 'Walrus' });
    expect(await sessions(host)).toMatchObject([{ id: threadId, title: 'Walrus', inUse: true, pid: bridge.child.pid }]);
    await bridge.call('thread/archive', { threadId });
    expect(await sessions(host)).toEqual([]);
    await bridge.call('thread/unarchive', { threadId });
    expect(await sessions(host)).toMatchObject([{ title: 'Walrus', inUse: false }]);
    await bridge.call('thread/delete', { threadId });
    expect(await sessions(host)).toEqual([]);
  });

  it('shows the latest of many, within the width of the terminal', async () => {
    const host = makeHost();
    host.enter();
    remember('w', { name: 'shop' });
    for (let n = 10; n < 50; n++) {
      const preview = `\x1b[2J${n} ${'\u6d77\u8c61'.repeat(40)}`;
      await noteConversation({ id: `000000${n}`, workspace: 'w', preview, usedAt: Date.now() - 3 * 86_400_000 });
    }
    const terminal = openTerminal(host);
    terminal.tmux('resize-window', '-x', '60', '-y', '60');
    terminal.start('sessions');
    await terminal.waitFor('These are the latest 30');
    expect(terminal.tmux('capture-pane', '-p').match(/^0+(\d\d) {2}\1 .*… +shop +3 d ago +idle$/gm)).toHaveLength(30);
    expect((await host.cli(['sessions', '--all'])).stdout).toContain('00000010');
  });
});

describe('resume', () => {
  it("picks by typing, with this workspace's first, and --last means this workspace", async () => {
    const host = makeHost();
    await talkIn(host, 'shop', 'about walruses');
    await talkIn(host, 'blog', 'about penguins');
    const args = [...FULL_ACCESS, ...fixture(host, OK), 'resume'];
    const unattended = await host.cli(args);
    expect(unattended).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('`codex-devpod sessions`, or --last'),
    });

    const terminal = openTerminal(host, { cwd: `${host.root}/shop` });
    terminal.start(...args);
    await terminal.waitFor(/● \w{8} +about walruses +shop .*\n.*about penguins +blog/);
    terminal.type('zebra\r');
    await terminal.waitFor('Change the search');
    terminal.press('Escape');
    expect(await terminal.status()).toBe(1);

    terminal.start(...args, '--last', '--runtime=local');
    await terminal.ready(`${host.root}/shop`);
    await terminal.waitFor('about walruses');
    expect(await terminal.quit()).toBe(0);

    terminal.enter('cd /');
    terminal.start(...args);
    await terminal.waitFor('Search:');
    terminal.type('PENG');
    await terminal.waitFor(/PENG.*\n.*● \w{8} +about penguins.*\n.*to select/);
    terminal.press('Enter');
    await terminal.ready(`${host.root}/blog`);
    expect(await terminal.quit()).toBe(0);
  });

  it('switches to the tmux pane in which the conversation is open', async () => {
    const host = makeHost();
    const { id } = await talkIn(host, 'shop', 'about walruses');
    const terminal = openTerminal(host);
    terminal.start(...FULL_ACCESS, ...fixture(host, OK), 'resume', id);
    await terminal.ready(`${host.root}/shop`);
    expect((await host.cli(['resume', id])).stderr).toContain('already open in tmux pane 0:0.0');

    terminal.tmux('new-window', `codex-devpod resume ${id.slice(-8)}; sleep 100`);
    await expect
      .poll(() => terminal.tmux('display-message', '-p', '#I of #{session_windows}'), PATIENCE)
      .toBe('0 of 2\n');

    const elsewhere = openTerminal(host);
    elsewhere.start('resume', id);
    await elsewhere.ready(`${host.root}/shop`);
    elsewhere.press('C-b', 'd');
    expect(await elsewhere.status()).toBe(0);
    expect(await terminal.quit()).toBe(0);
  });

  it('opens a conversation in one place at a time without the service, until its holder leaves or is killed', async () => {
    const host = makeHost();
    const { id: threadId } = await turn(host, LOCAL, OK);
    const args = [...LOCAL, '--no-service', ...fixture(host, OK), '--', '-c', 'thread_unload_delay_secs=0'];
    const bridges = await Promise.all([1, 2].map(() => startBridge(host, args)));
    const outcomes = await Promise.allSettled(bridges.map((bridge) => bridge.call('thread/resume', { threadId })));
    const [holder, other] = outcomes[0].status === 'fulfilled' ? bridges : bridges.toReversed();
    const refusal = `already open in another codex-devpod (process ${holder.child.pid})`;
    expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringContaining(refusal)]);
    for (const command of [['resume'], ['exec', 'go', '--session-id']]) {
      expect(await host.cli([...command, threadId])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(refusal),
      });
    }

    await holder.call('thread/unsubscribe', { threadId });
    await holder.next('thread/closed');
    await other.call('thread/resume', { threadId });
    const processes = childrenOf(other.child.pid);
    other.child.kill('SIGKILL');
    await expect.poll(() => stillRunning(processes), PATIENCE).toEqual([]);
    expect((await turn(host, [...FULL_ACCESS, '--session-id', threadId], OK)).id).toBe(threadId);
  });

  it('resumes a conversation at any moment of its unloading', async () => {
    const host = makeHost();
    const script = fixture(host, [...OK, { run: 'echo again' }]);
    let holder = await startBridge(host, [...LOCAL, ...script, '--', '-c', 'thread_unload_delay_secs=0']);
    let other = await connectClient(holder);
    const threadId = await holder.startThread();
    await holder.turn(threadId);
    for (let round = 0; round < 60; round++) {
      const leaving = sleep(round % 6).then(() => holder.call('thread/unsubscribe', { threadId }));
      await Promise.all([leaving, sleep(3).then(() => other.call('thread/resume', { threadId }))]);
      [holder, other] = [other, holder];
    }
    expect(await holder.turn(threadId)).toBe('again');
    expect(await sessions(host)).toMatchObject([{ id: threadId, inUse: true }]);
  });

  it("goes from a fixture to the user's own model and back, each time in a copy", async () => {
    const host = makeHost();
    await ownProvider(host, [{ expect: 'scripted one', say: 'own one' }]);
    const { id } = await turn(host, LOCAL, [{ say: 'scripted one' }]);
    const { stdout, stderr } = await host.cli([...LOCAL, 'exec', '--session-id', id, 'go']);
    expect(stdout, stderr).toBe('own one\n');
    const [{ shortId }, original] = await sessions(host);
    expect(original.id).toBe(id);
    const terminal = openTerminal(host);
    terminal.start(...LOCAL, ...fixture(host, [{ expect: 'own one', say: 'scripted two' }]), 'resume', shortId);
    await terminal.ready(host.root);
    await terminal.say('again');
    await terminal.waitFor('scripted two');
    expect((await sessions(host)).map(({ inUse }) => inUse)).toEqual([true, false, false]);
    expect(await terminal.quit()).toBe(0);
    await turn(host, [...LOCAL, '--session-id', shortId], [{ expect: 'own one', say: 'scripted three' }]);
    expect(await sessions(host)).toHaveLength(4);
  });
});

describeWithDocker('one login on the host', () => {
  it("serves three sessions at once, and none listens on the sign-in's port", async () => {
    const host = makeHost();
    host.write({ 'home/.codex/auth.json': { OPENAI_API_KEY: 'made-up-key' } });
    const shown = await ownProvider(host, [...OK, ...OK, ...OK], 'requires_openai_auth = true');
    const workspaces = [await containerWorkspace(), await containerWorkspace(), await containerWorkspace()];
    const bridges = await Promise.all(workspaces.map(({ args }) => startBridge(host, args)));
    const answers = await Promise.all(bridges.map(async (bridge) => bridge.turn(await bridge.startThread())));
    expect(answers).toEqual(['ok', 'ok', 'ok']);
    expect(new Set(shown)).toEqual(new Set(['Bearer made-up-key']));
    expect((await sessions(host)).filter(({ inUse }) => inUse)).toHaveLength(3);

    const listeners = listenersOf(bridges.flatMap(({ child }) => [child.pid, ...childrenOf(child.pid)]));
    expect(listeners.length).toBeGreaterThanOrEqual(9);
    expect(listeners.filter((address) => address.endsWith(':1455'))).toEqual([]);
    for (const { container } of workspaces) {
      expect(docker('exec', container, 'sh', '-c', 'cat /proc/net/tcp*')).not.toContain(':05AF ');
    }
  });
});
