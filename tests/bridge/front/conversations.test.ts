import { describe, expect, it } from 'vitest';
import { holderOf } from '../../../lib/conversations/claims.ts';
import { eventually, openFront, PERMISSIONS } from './setup.ts';
import { isValid } from './stand-in.ts';

const QUESTION = 'mcpServer/elicitation/request';
const APPROVAL = 'item/fileChange/requestApproval';
const READ_ONLY = { permissions: ':read-only', approvalPolicy: 'on-request' };
const FULL_ACCESS = { permissions: ':danger-full-access', approvalPolicy: 'never' };

/** Two clients, each with a conversation of its own. */
async function twoClients(options) {
  const opened = await openFront();
  const [first, second] = [await opened.connect(options), await opened.connect()];
  return { ...opened, first, second, one: await first.startThread(), two: await second.startThread() };
}

describe('permissions', () => {
  it('change for one conversation, and for those that the same client opens next', async () => {
    const { front, codex, first, second, one, two } = await twoClients();
    const earlier = await first.startThread();
    await first.call('thread/settings/update', { threadId: one, ...FULL_ACCESS });
    const later = [await first.startThread(), (await first.call('thread/fork', { threadId: one })).thread.id];
    const others = [earlier, two, await second.startThread(), 'unknown', undefined];
    for (const id of [one, ...later]) expect(front.permissionsOf(id)).toEqual(FULL_ACCESS);
    for (const id of others) expect(front.permissionsOf(id)).toEqual(PERMISSIONS);
    expect(codex.sent('thread/fork')).toMatchObject([{ ...FULL_ACCESS, sandbox: null }]);
  });

  it('follow what a turn sets, for that conversation alone', async () => {
    const { front, first, one } = await twoClients();
    await first.startTurn(one, 'go', { sandboxPolicy: { type: 'readOnly' } });
    expect(front.permissionsOf(one)).toEqual({ ...PERMISSIONS, sandbox: 'read-only' });
    expect(front.permissionsOf(await first.startThread())).toEqual(PERMISSIONS);
  });

  it('are never wider for a sub-agent than for its parent, even before it is known', async () => {
    const { front, codex, first, one, two } = await twoClients();
    await first.call('thread/settings/update', { threadId: one, ...READ_ONLY });
    const [ofOne, ofTwo] = [one, two].map((parentThreadId) => codex.addThread({ parentThreadId }));
    for (const id of [ofOne, undefined]) expect(front.permissionsOf(id)).toEqual(READ_ONLY);
    for (const id of [ofOne, ofTwo]) codex.startTurn(id);
    await eventually(() => front.permissionsOf(ofTwo)).toEqual(PERMISSIONS);
    await first.call('thread/settings/update', { threadId: one, ...FULL_ACCESS });
    expect(front.permissionsOf(ofOne)).toEqual(READ_ONLY);
  });

  it("are not narrowed by the TUI's helper conversation", async () => {
    const { front, first } = await twoClients();
    const helper = await first.startThread({ ephemeral: true, environments: [], ...READ_ONLY });
    expect([front.permissionsOf(helper), front.permissionsOf()]).toEqual([READ_ONLY, PERMISSIONS]);
  });
});

describe('a question', () => {
  it("goes to its conversation's clients, and only they can answer", async () => {
    const { ask, first, second, one } = await twoClients();
    const asking = ask(one);
    const { id } = await first.next(QUESTION);
    second.send({ id, result: { action: 'accept' } });
    expect(await second.got(QUESTION)).toEqual([]);
    first.send({ id, result: { action: 'decline' } });
    expect(await asking).toEqual({ action: 'decline' });
    expect((await first.next('serverRequest/resolved')).params).toEqual({ threadId: one, requestId: id });
    expect([await ask('unknown'), await ask(undefined)]).toEqual([{}, {}]);
  });

  it("from a sub-agent goes to its ancestor's clients, whether we or Codex ask", async () => {
    const { codex, ask, first, second, one } = await twoClients();
    const threadId = codex.addThread({ parentThreadId: codex.addThread({ parentThreadId: one }) });
    codex.emit(APPROVAL, { threadId, turnId: 't', itemId: 'i', startedAtMs: 1 }, { id: 0 });
    await first.next(APPROVAL);
    void ask(threadId);
    await first.next(QUESTION);
    expect([await second.got(APPROVAL), await second.got(QUESTION)]).toEqual([[], []]);
    first.send({ id: 0, result: { decision: 'accept' } });
    await eventually(() => codex.received.at(-1)).toEqual({ id: 0, result: { decision: 'accept' } });
  });

  it('from a sub-agent goes to the client that resumes its unloaded parent', async () => {
    const { codex, ask, caughtUp, first, second, one } = await twoClients();
    const threadId = codex.addThread({ parentThreadId: one });
    void ask(threadId);
    await first.next(QUESTION);
    await first.leave();
    codex.unload(one);
    await caughtUp();
    await second.call('thread/resume', { threadId: one });
    await second.next(QUESTION);
  });

  it("from a review's sub-agent, which Codex never calls loaded, goes to the parent's clients", async () => {
    const { codex, ask, first, second, one } = await twoClients();
    void ask(codex.addThread({ parentThreadId: one, status: { type: 'notLoaded' } }));
    await first.next(QUESTION);
    expect(await second.got(QUESTION)).toEqual([]);
  });

  it('goes to a client that has unsubscribed only until another opens the conversation', async () => {
    const { ask, first, second, one } = await twoClients();
    await first.call('thread/unsubscribe', { threadId: one });
    void ask(one);
    await first.next(QUESTION);
    await second.call('thread/resume', { threadId: one });
    void ask(one);
    await eventually(() => second.got(QUESTION)).toHaveLength(2);
    expect(await first.got(QUESTION)).toHaveLength(1);
  });

  it("is withdrawn by its signal or its turn's end, and not by another conversation's", async () => {
    const { codex, ask, first, second, one, two } = await twoClients();
    const control = new AbortController();
    const [ofOne, ofTwo] = [ask(one), ask(two, control.signal)];
    await first.next(QUESTION);
    codex.endTurn(one);
    expect(await ofOne).toEqual({});
    expect(await second.got('serverRequest/resolved')).toEqual([]);
    control.abort();
    expect(await ofTwo).toEqual({});
  });
});

describe('a client that leaves', () => {
  it('leaves its turn, question and !command to the client that resumes', async () => {
    const { codex, commands, ask, first, second, one } = await twoClients();
    const { turn } = await first.startTurn(one);
    await first.call('thread/shellCommand', { threadId: one, command: 'make' });
    await first.next('item/started');
    const asking = ask(one);
    await first.next(QUESTION);
    await first.leave();
    expect(commands[0].signal.aborted).toBe(false);

    await second.call('thread/resume', { threadId: one });
    second.send({ id: (await second.next(QUESTION)).id, result: { action: 'accept' } });
    expect(await asking).toEqual({ action: 'accept' });
    commands[0].finish('built');
    const { params } = await second.next('item/completed');
    expect(params).toMatchObject({ turnId: turn.id, item: { aggregatedOutput: 'built' } });
    expect(JSON.stringify(codex.sent('thread/inject_items'))).toContain('built');
    expect(await second.got('turn/completed')).toEqual([]);
  });

  it('has its conversation forgotten and freed once Codex unloads it', async () => {
    const { front, codex, ask, caughtUp, first, second, one } = await twoClients();
    await first.call('thread/settings/update', { threadId: one, ...READ_ONLY });
    const asking = ask(one);
    await first.next(QUESTION);
    for (const client of [first, second]) await client.leave();
    codex.endTurn(one);
    expect(await asking).toEqual({});
    expect([holderOf(one)?.pid, front.permissionsOf(one)]).toEqual([process.pid, READ_ONLY]);
    codex.unload(one);
    await caughtUp();
    expect([holderOf(one), front.permissionsOf(one)]).toEqual([undefined, PERMISSIONS]);
  });
});

it('keeps a resumed conversation when news of its earlier unloading comes late on another connection', async () => {
  const { codex, caughtUp, one } = await twoClients();
  const [own] = codex.sockets;
  own.send(JSON.stringify({ method: 'thread/closed', params: { threadId: one } }));
  await caughtUp();
  expect(holderOf(one)).toBeDefined();
});

it("shows a !command as a turn, which its conversation's interrupt or the bridge's end stops", async () => {
  const { front, codex, commands, first, second, one, two } = await twoClients();
  await first.call('thread/shellCommand', { threadId: one, command: 'first' });
  await second.call('thread/shellCommand', { threadId: two, command: 'second' });
  const { turn } = (await first.next('turn/started')).params;
  await second.next('item/started');
  await first.call('turn/interrupt', { threadId: one, turnId: turn.id });
  expect((await first.next('turn/completed')).params.turn).toMatchObject({ id: turn.id, status: 'interrupted' });
  expect([codex.sent('turn/interrupt'), commands[1].signal.aborted]).toEqual([[], false]);
  expect(first.events.filter((event) => !isValid(event) || event.params.threadId !== one)).toEqual([]);
  front.close();
  expect(commands[1].signal.aborted).toBe(true);
});

it('answers a local command only for the client that has it', async () => {
  const pick = async (words, { choose }) => `${words} ${await choose('Which?', [{ label: 'A', value: 'a' }])}`;
  const { codex, first, second, one, two } = await twoClients({ localCommands: { pick } });
  await first.startTurn(one, '\\pick now');
  const { id } = await first.next('item/tool/requestUserInput');
  first.send({ id, result: { answers: { pick: { answers: ['A'] } } } });
  expect((await first.next('item/completed')).params.item.aggregatedOutput).toBe('now a');
  expect(first.events.filter((event) => !isValid(event))).toEqual([]);
  await second.startTurn(two, '\\pick now');
  expect(codex.sent('turn/start')).toMatchObject([{ threadId: two }]);
});

it('survives a local command whose input is nested too deeply to send back', async () => {
  const { first, one } = await twoClients({ localCommands: { pick: async () => 'done' } });
  const input = `[{"type":"text","text":"/pick","text_elements":${'['.repeat(1e5)}${']'.repeat(1e5)}}]`;
  first.socket.send(`{"id":1,"method":"turn/steer","params":{"threadId":"${one}","input":${input}}}`);
  await first.next('turn/completed');
});

it('shows an outage in each running turn, to its own clients', async () => {
  const { front, remote, first, second, one } = await twoClients();
  await first.startTurn(one);
  await first.next('turn/started');
  remote.outage = 'Reconnecting';
  front.warnClients('The connection is down.');
  expect(await first.got('error')).toMatchObject([{ params: { threadId: one, error: { message: 'Reconnecting' } } }]);
  expect(await second.got('error')).toEqual([]);
});
