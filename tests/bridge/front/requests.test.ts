import { describe, expect, it } from 'vitest';
import { connectWebSocket } from '../../../lib/http/web-sockets.ts';
import { ANCHOR, DIRECTORY, eventually, openFront, PERMISSIONS } from './setup.ts';

const ENVIRONMENTS = [{ environmentId: 'remote', cwd: DIRECTORY, runtimeWorkspaceRoots: [DIRECTORY, '/work/added'] }];
const ELSEWHERE = { cwd: '/home/me', environments: [{ environmentId: 'local', cwd: '/home/me' }] };

describe('pins', () => {
  it("replace a client's folder, environment, sandbox and features", async () => {
    const { codex, connect } = await openFront();
    const client = await connect();
    const config = { features: { memories: true } };
    const threadId = await client.startThread({ ...ELSEWHERE, sandbox: 'danger-full-access', config });
    await client.startTurn(threadId, 'go', ELSEWHERE);
    await client.call('plugin/list', { cwds: ['/home/me'] });
    expect(codex.sent('thread/start')).toMatchObject([{ cwd: ANCHOR, environments: ENVIRONMENTS, ...PERMISSIONS }]);
    expect(codex.sent('thread/start')[0].config).toEqual({
      allow_login_shell: false,
      model: 'of-project',
      features: { memories: false },
      'features.memories': false,
    });
    expect(codex.sent('turn/start')).toMatchObject([{ cwd: ANCHOR, environments: ENVIRONMENTS }]);
    expect(codex.sent('plugin/list')).toEqual([{ cwds: [ANCHOR] }]);
  });

  it('are undone in the path fields of replies and notifications, and not in text', async () => {
    const { codex, connect } = await openFront();
    const client = await connect();
    const { thread, cwd } = await client.call('thread/start');
    expect([thread.cwd, cwd]).toEqual([DIRECTORY, DIRECTORY]);
    codex.emit('thread/started', { thread: { ...thread, cwd: ANCHOR, preview: ANCHOR } });
    expect((await client.next('thread/started')).params.thread).toMatchObject({ cwd: DIRECTORY, preview: ANCHOR });
  });

  it('leave a conversation with no environment without one, whichever client starts its turn', async () => {
    const { codex, connect } = await openFront();
    const threadId = await (await connect()).startThread({ environments: [] });
    await (await connect()).startTurn(threadId);
    expect(codex.sent('turn/start')[0].environments).toBeUndefined();
  });
});

it('refuses what would act on the host, and the app-server never hears of it', async () => {
  const { codex, connect } = await openFront();
  const { call } = await connect();
  await expect(call('process/spawn')).rejects.toThrow('on the host');
  await expect(call('thread/next')).rejects.toMatchObject({ rpcCode: -32601 });
  await expect(call('config/value/write', { keyPath: 'projects.a' })).rejects.toThrow('not saved');
  await expect(call('config/batchWrite', { edits: [{ keyPath: '"projects".a' }] })).rejects.toThrow('not saved');
  expect(codex.received.filter(({ method }) => !method.startsWith('initialize'))).toEqual([]);
});

it("opens another workspace's conversation only for the client whose guest it is", async () => {
  const { codex, connect } = await openFront();
  const threadId = codex.addThread({ cwd: '/state/other/anchor' });
  const [invited, other] = [await connect({ guestThreads: [threadId.toUpperCase()] }), await connect()];
  await invited.call('thread/read', { threadId });
  for (const method of ['thread/read', 'thread/resume', 'thread/archive']) {
    await expect(other.call(method, { threadId })).rejects.toThrow('not from this workspace');
  }
  await invited.call('thread/resume', { threadId });
  expect(codex.sent('thread/settings/update')).toEqual([{ threadId, environments: ENVIRONMENTS }]);
});

it("applies an amendment once, to its own client's request, and before the policy", async () => {
  const { codex, connect } = await openFront();
  const amendments = { 'thread/start': () => ({ params: { ephemeral: true, cwd: '/home/me' } }) };
  const [amended, other] = [await connect({ amendments }), await connect()];
  for (const client of [other, amended, amended]) await client.startThread();
  expect(codex.sent('thread/start').map(({ ephemeral }) => ephemeral)).toEqual([undefined, true, undefined]);
  expect(codex.sent('thread/start')[1].cwd).toBe(ANCHOR);
});

it('gives each client a token of its own, which ends with its admission', async () => {
  const { front, connect } = await openFront();
  const [first, second] = [await connect(), await connect()];
  await expect(connectWebSocket({ ...first.admission, token: second.admission.token })).rejects.toThrow('401');
  first.admission.close();
  await eventually(() => first.socket.readyState).toBe(first.socket.CLOSED);
  expect(front.warnClients('Careful')).toBe(true);
  expect(await second.got('warning')).toMatchObject([{ params: { message: 'Careful' } }]);
  await second.leave();
  expect(front.warnClients('Careful')).toBe(false);
});

it.each(['turn/start', 'thread/resume'])('lets no notification overtake the reply to %s', async (method) => {
  const { codex, connect } = await openFront();
  const client = await connect();
  const threadId = await client.startThread();
  codex.afterwards[method] = () => ['1', '2'].forEach((message) => codex.emit('warning', { message }));
  const order = [];
  client.socket.on('message', (data) => order.push(JSON.parse(data).params?.message ?? 'reply'));
  await client.call(method, { threadId, input: [] });
  await eventually(() => order).toEqual(['reply', '1', '2']);
});

it('closes a client when the app-server has gone, after its last messages', async () => {
  const { codex, connect } = await openFront();
  const client = await connect();
  codex.emit('warning', { message: 'last' });
  for (const socket of codex.sockets) socket.close();
  await eventually(() => client.socket.readyState).toBe(client.socket.CLOSED);
  expect(client.events).toMatchObject([{ params: { message: 'last' } }]);
});

describe('malformed input', () => {
  it('is dropped if it cannot be answered', async () => {
    const { codex, connect } = await openFront();
    const client = await connect();
    const lines = ['{', 'null', '[]', '{"id":{"toString":0}}', '{"id":{"toString":0},"method":"model/list"}'];
    lines.push(`{"method":"a","params":{"b":${'['.repeat(1e5)}${']'.repeat(1e5)}}}`);
    for (const line of lines) client.socket.send(line);
    await client.call('model/list', null);
    expect(codex.received.slice(4)).toMatchObject([{ method: 'model/list' }]);
    expect(client.events).toEqual([]);
  });

  it('gets an error otherwise, and starts nothing', async () => {
    const { commands, connect } = await openFront();
    const failing = () => JSON.parse('{');
    const client = await connect({ amendments: { 'model/list': failing } });
    const threadId = await client.startThread();
    const requests = [
      [7, {}],
      ['model/list', {}],
      ['thread/start', 'text'],
      ['thread/read', { threadId: { toString: 0 } }],
      ['thread/resume', {}],
      ['review/start', { threadId, target: null }],
      ['thread/shellCommand', { command: 'ls' }],
      ['thread/shellCommand', { threadId, command: { toString: 0 } }],
      ['thread/shellCommand', { threadId, command: 'ls', timeoutMs: -1 }],
      ['thread/shellCommand', { threadId, command: 'ls', timeoutMs: 'soon' }],
    ];
    for (const request of requests) await expect(client.call(...request)).rejects.toHaveProperty('rpcCode');
    expect([await client.got('turn/started'), commands]).toEqual([[], []]);
  });
});
