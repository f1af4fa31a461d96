import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { gitWorkspace } from '../support/project.ts';
import { connectClient, startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

const WHERE = [{ run: 'pwd' }, { say: '{{output}}' }];
const text = (words) => [{ type: 'text', text: words }];
const isUserShell = ({ item }) => item.source === 'userShell';

async function stop(bridge) {
  bridge.child.kill();
  await bridge.done;
}

describeWithDocker("the TUI's protocol", () => {
  it('runs !command during a turn and with huge output, and the model has it after a resume', async () => {
    const host = makeHost();
    const { args, sh } = await containerWorkspace();
    const steps = [{ run: 'until [ -e go ]; do sleep 0.1; done' }, { expect: '42 meanwhile', say: 'seen' }];
    const bridge = await startBridge(host, [...args, ...fixture(host, steps)]);
    const threadId = await bridge.startThread();
    const { turn: running } = await bridge.startTurn(threadId);
    await bridge.next('item/started', ({ item }) => item.type === 'commandExecution');
    await bridge.call('thread/shellCommand', { threadId, command: 'echo $((6 * 7)) meanwhile' });
    expect((await bridge.next('item/completed', isUserShell)).params.turnId).toBe(running.id);
    sh('touch go');
    expect(await bridge.answer(threadId)).toBe('seen');

    await bridge.call('thread/shellCommand', { threadId, command: 'yes 🦭 | head -c 50000000; echo $((7 * 7)) last' });
    const { item } = (await bridge.next('item/completed', isUserShell)).params;
    expect(item.aggregatedOutput).toMatch(/characters omitted[^]*49 last\n$/);
    expect(JSON.stringify(bridge.events).length).toBeLessThan(4e6);
    await stop(bridge);
    await turn(host, [...args, '--session-id', threadId], [{ expect: ['42 meanwhile', '49 last'], say: 'ok' }]);
  });

  it('goes on in the workspace with queued messages, a goal, a review and a sub-agent after a resume', async () => {
    const host = makeHost();
    const { args, directory, base, sh } = await gitWorkspace();
    const { id: threadId } = await turn(host, args, WHERE);
    const { id: withGoal } = await turn(host, args, WHERE);
    const steps = [
      ...[{ run: 'pwd' }, { expect: 'first in line', reject: 'second in line', say: '{{output}}' }],
      ...[{ run: 'pwd' }, { expect: 'second in line', say: '{{output}}' }],
      ...[{ run: 'pwd' }, { expect: `git diff ${base}`, say: '{{output}}' }],
      { call: 'spawn_agent', arguments: { task_name: 'helper', message: 'go' } },
      { run: 'until [ -s by-helper ]; do sleep 0.1; done; cat by-helper' },
      { say: '{{output}}' },
      { run: 'pwd >by-goal' },
      { fail: 'enough' },
    ];
    const agents = { helper: [{ run: 'pwd >by-helper; sleep 600' }, { say: 'done' }] };
    const bridge = await startBridge(host, [...args, ...fixture(host, steps, { agents })]);
    for (const words of ['first in line', 'second in line']) {
      await bridge.call('thread/queue/add', { threadId, input: text(words), clientUserMessageId: words });
    }
    await bridge.call('thread/resume', { threadId });
    expect([await bridge.answer(threadId), await bridge.answer(threadId)]).toEqual([directory, directory]);

    const review = (branch) => bridge.call('review/start', { threadId, target: { type: 'baseBranch', branch } });
    await expect(review('absent')).rejects.toThrow('no branch absent');
    await review('main');
    expect(await bridge.answer(threadId)).toBe(directory);
    expect(await bridge.turn(threadId)).toBe(directory);

    await bridge.call('thread/goal/set', { threadId: withGoal, objective: 'Carry on', status: 'active' });
    await bridge.call('thread/resume', { threadId: withGoal });
    const ended = await bridge.next('turn/completed', (params) => params.threadId === withGoal);
    expect([ended.params.turn.error.message, sh('cat by-goal')]).toEqual(['enough', directory]);
  });

  it('honours --add-dir, approvals and /permissions in the workspace', async () => {
    const host = makeHost();
    const { select, sh } = await containerWorkspace({ runArgs: ['--security-opt', 'seccomp=unconfined'] });
    sh('mkdir ../added ../other');
    const escalated = { sandbox_permissions: 'require_escalated', justification: 'To write there' };
    const steps = [
      { run: 'touch ../added/file' },
      { run: 'touch ../other/file', status: 1 },
      { run: 'touch ../other/approved', arguments: escalated },
      { say: 'done' },
      { run: 'touch in-fork', status: 1 },
      { say: 'read-only' },
    ];
    const bridge = await startBridge(host, [...select, ...fixture(host, steps), '--', '--add-dir', '../added']);
    const threadId = await bridge.startThread();
    await bridge.startTurn(threadId);
    const { id } = await bridge.next('item/commandExecution/requestApproval');
    bridge.send({ id, result: { decision: 'accept' } });
    expect(await bridge.answer(threadId)).toBe('done');
    expect(sh('echo ../added/* ../other/*')).toBe('../added/file ../other/approved');
    await bridge.call('thread/settings/update', { threadId, permissions: ':read-only' });
    const { thread } = await bridge.call('thread/fork', { threadId });
    expect(await bridge.turn(thread.id)).toBe('read-only');
  });

  it("puts a sub-agent's questions to its own client alone, and frees a conversation that no client follows", async () => {
    const host = makeHost();
    const { select } = await containerWorkspace({ runArgs: ['--security-opt', 'seccomp=unconfined'] });
    const escalated = { sandbox_permissions: 'require_escalated', justification: 'To write there' };
    const steps = [
      { call: 'spawn_agent', arguments: { task_name: 'helper', message: 'go' } },
      { run: 'until [ -e by-helper ]; do sleep 0.1; done' },
      { say: 'done' },
    ];
    const agents = { helper: [{ run: 'touch by-helper', arguments: escalated }, { say: 'done' }] };
    const bridge = await startBridge(host, [...select, ...fixture(host, steps, { agents })]);
    const other = await connectClient(bridge);
    const threadId = await bridge.startThread({ config: { thread_unload_delay_secs: 1 } });
    await bridge.startTurn(threadId);
    const { id } = await bridge.next('item/commandExecution/requestApproval');
    bridge.send({ id, result: { decision: 'accept' } });
    expect(await bridge.answer(threadId)).toBe('done');
    expect(other.events.filter((event) => 'id' in event)).toEqual([]);

    const isInUse = async () => JSON.parse((await host.cli(['sessions', '--json'])).stdout)[0].inUse;
    expect(await isInUse()).toBe(true);
    for (const { socket } of [other, bridge]) socket.close();
    await expect.poll(isInUse, PATIENCE).toBe(false);
  });

  it("keeps clients from the host's files and other projects' conversations", async () => {
    const host = makeHost();
    const { args, directory, sh } = await containerWorkspace();
    const prompt = 'about the walrus';
    const elsewhere = (await containerWorkspace()).args;
    const { id: own } = await turn(host, args, [{ say: 'ok' }], { prompt });
    const { id: foreign } = await turn(host, elsewhere, [{ say: 'ok' }], { prompt });
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    const sourceKinds = ['cli', 'vscode', 'exec', 'appServer'];
    const listed = await bridge.call('thread/list', { sourceKinds, modelProviders: [] });
    expect(listed.data.map(({ id }) => id)).toEqual([own]);
    for (const method of ['thread/search', 'thread/search/stream']) {
      const found = await bridge.call(method, { sourceKinds, searchTerm: 'walrus', limit: 1 });
      expect(found.data.map(({ thread }) => thread.id)).toEqual([own]);
    }
    for (const method of ['thread/read', 'thread/turns/list', 'thread/archive', 'thread/fork', 'thread/resume']) {
      await expect(bridge.call(method, { threadId: foreign })).rejects.toThrow('not from this workspace');
    }
    // Codex itself would prefer the path to the id.
    const transcripts = readdirSync(`${host.root}/home/.codex/sessions`, { recursive: true });
    const path = `${host.root}/home/.codex/sessions/${transcripts.find((name) => name.includes(foreign))}`;
    expect((await bridge.call('thread/fork', { threadId: own, path })).thread.forkedFromId).toBe(own);
    expect((await bridge.call('thread/resume', { threadId: own, path })).thread.id).toBe(own);
    await bridge.call('thread/archive', { threadId: own });

    const file = `${directory}/a/b/50% #1.txt`;
    await bridge.call('fs/createDirectory', { path: `${directory}/a/b` });
    await bridge.call('fs/writeFile', { path: file, dataBase64: btoa('text') });
    await bridge.call('fs/copy', { sourcePath: file, destinationPath: `${directory}/copy` });
    expect(await bridge.call('fs/readFile', { path: file })).toEqual({ dataBase64: btoa('text') });
    expect(await bridge.call('fs/getMetadata', { path: file })).toMatchObject({ isFile: true, sizeBytes: 4 });
    await bridge.call('fs/remove', { path: `${directory}/a` });
    expect((await bridge.call('fs/readDirectory', { path: directory })).entries).toMatchObject([{ fileName: 'copy' }]);
    expect(sh('cat copy')).toBe('text');
    await expect(bridge.call('fs/readFile', { path: host.write({ 'on-host': '' }) })).rejects.toThrow('No such file');

    const exec = (script, more) => bridge.call('command/exec', { command: ['sh', '-c', script], ...more });
    expect(await exec('pwd; echo 12345 >&2; exit 3')).toEqual({
      exitCode: 3,
      stdout: `${directory}\n`,
      stderr: '12345\n',
    });
    expect(await exec('echo 12345; sleep 600', { outputBytesCap: 2, timeoutMs: 500 })).toMatchObject({ exitCode: 124 });
    await expect(exec('yes', { disableOutputCap: true, disableTimeout: true })).rejects.toThrow('larger than');
    await expect.poll(() => sh('grep -lx yes /proc/[0-9]*/comm || :'), PATIENCE).toBe('');

    const spawn = { command: ['touch', `${host.root}/ran`], processHandle: 'one', cwd: host.root };
    await expect(bridge.call('process/spawn', spawn)).rejects.toThrow('on the host');
    await expect(bridge.call('remoteControl/enable')).rejects.toThrow('past the bridge');
    await expect(bridge.call('thread/newInNextRelease')).rejects.toThrow('Update codex-devpod');
    const write = (keyPath, value) =>
      bridge.call('config/batchWrite', { edits: [{ keyPath, value, mergeStrategy: 'replace' }] });
    await expect(write(`projects."${directory}".trust_level`, 'trusted')).rejects.toThrow('not saved');
    await write('model', 'chosen');
    expect(readFileSync(`${host.codexHome}/config.toml`, 'utf8').trim()).toBe('model = "chosen"');
    expect(existsSync(`${host.root}/ran`)).toBe(false);
    await bridge.call('thread/unarchive', { threadId: own });
  });
});
