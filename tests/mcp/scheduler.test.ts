import { describe, expect, it } from 'vitest';
import { claimMonitor, monitorSourceOf } from '../../lib/monitor/registry.ts';
import { listActions } from '../../lib/runs/agent-log.ts';
import { answersKey, remember } from '../../lib/workspace/memory.ts';
import { LAUNCH, newRun } from '../support/automation.ts';
import { connectAgent, inMinutes, once, pass, setUp } from './setup.ts';

describe('the scheduler tools', () => {
  it('are each listed and called by the official client, and their changes recorded', async () => {
    const { queue, triggers } = setUp();
    const agent = await connectAgent();
    const { tools } = await agent.client.listTools();
    expect(tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual([
      'list_triggers',
      'get_trigger',
      'check_monitor_status',
    ]);
    expect(tools).toHaveLength(8);

    const daily = { schedule_mode: 'Daily', schedule_time: '07:30', timezone_name: 'Europe/Oslo' };
    const made = await agent.create({ ...daily, watch_path: '/etc', created_by_name: 'Ops' }, { threadId: 'c1' });
    expect(made).toMatchObject({
      next_fire: '2030-06-04T05:30:00.000Z',
      created_by: { name: 'Ops' },
      creator: 'agent',
    });
    const trigger_id = made.id;
    expect(await agent.call('get_trigger', { trigger_id })).toEqual({
      trigger: made,
      warning: expect.stringContaining('No scheduler is running'),
    });
    const updated = await agent.update(made, {
      prompt_text: 'Look again',
      schedule: { mode: 'interval', minutes: 7.5 },
    });
    expect(updated.trigger).toMatchObject({ title: 'Check', prompt_text: 'Look again', next_fire: inMinutes(7.5) });
    const before = triggers.get(trigger_id);
    for (const fired_at_iso of [inMinutes(-600), inMinutes(600)])
      await agent.call('record_fire_result', { trigger_id, fired_at_iso });
    expect(triggers.get(trigger_id)).toEqual(before);
    expect((await agent.toggle(made, false)).trigger).toMatchObject({ enabled: false, next_fire: null });
    expect(await agent.call('list_triggers')).toMatchObject({ count: 1, triggers: [{ id: trigger_id }] });
    expect(await agent.call('check_monitor_status')).toMatchObject({ is_running: false, monitors: [] });
    await agent.remove(made);
    await expect(agent.remove(made)).rejects.toThrow('has no trigger');

    const log = listActions(queue.store, 99).reverse();
    expect(log.map(({ tool, refusal }) => `${tool.split('_')[0]}${refusal ? '!' : ''}`).join(' ')).toBe(
      'create update record record toggle delete delete!',
    );
    expect(log[0]).toMatchObject({ conversationId: 'c1', input: expect.stringContaining('Europe/Oslo') });
  });

  it('name what is wrong with a call, and need the token', async () => {
    const { triggers } = setUp();
    const agent = await connectAgent();
    await expect(agent.create({ sandbox: 'danger-full-access' })).rejects.toThrow('sandbox');
    await expect(agent.create({ title: 5 })).rejects.toThrow('title');
    await expect(agent.create(once(-1))).rejects.toThrow('in the past');
    await expect(agent.create({ prompt_text: '{{nothing}}' })).rejects.toThrow('{{nothing}}');
    await expect(agent.call('nothing')).rejects.toThrow('no tool nothing');
    expect(triggers.list()).toEqual([]);
    await expect(agent.update(await agent.create(), { launch: {} })).rejects.toThrow(/updates_json.*launch/);
    expect((await fetch(agent.url, { method: 'POST', body: '{}' })).status).toBe(401);
  });

  it("report this workspace's monitors as they are", async () => {
    const { queue } = setUp();
    const row = claimMonitor(queue.store, { folder: '/home/me/inbox', launch: LAUNCH });
    claimMonitor(queue.store, { folder: '/home/me/other', launch: { ...LAUNCH, key: 'other' } });
    const source = monitorSourceOf(row);
    const [first] = ['a', 'b', 'c'].map((prompt) => queue.add(newRun(prompt, { source, lane: source })));
    queue.start(queue.get(first), 'c1', true);
    const agent = await connectAgent();
    const status = { is_running: true, processing: true, queued_runs: 2, session_id: 'c1' };
    expect(await agent.call('check_monitor_status')).toMatchObject({ ...status, monitors: [{ folder: 'inbox' }] });
    queue.store.run('UPDATE monitors SET owner = NULL');
    expect(await agent.call('check_monitor_status')).toMatchObject({ is_running: false, processing: false });
  });

  it('page a long list and cut a long result', async () => {
    const { addAsUser } = setUp();
    const ids = Array.from({ length: 60 }, () => addAsUser({}, { prompt: 'x'.repeat(40_000) }).id);
    const agent = await connectAgent();
    const listed = [];
    for (let offset = 0; offset !== undefined;) {
      const page = await agent.call('list_triggers', { offset });
      listed.push(...page.triggers.map(({ id }) => id));
      offset = page.next_offset;
    }
    expect(listed).toEqual(ids);
    const { content } = await agent.client.callTool({ name: 'get_trigger', arguments: { trigger_id: ids[0] } });
    expect(content[0].text.slice(32_000)).toMatch(/^\n\[Cut: \d+ more characters\.\]$/);
  });
});

describe("an agent's permissions", () => {
  it('end at its workspace', async () => {
    const { addAsUser } = setUp();
    const trigger = addAsUser();
    const stranger = await connectAgent({ key: 'other' });
    expect((await stranger.call('list_triggers', { watch_path: LAUNCH.key })).count).toBe(0);
    for (const attempt of [
      () => stranger.call('get_trigger', { trigger_id: trigger.id }),
      () => stranger.call('record_fire_result', { trigger_id: trigger.id, fired_at_iso: inMinutes(0) }),
      () => stranger.update(trigger, { title: 'Ours' }),
      () => stranger.toggle(trigger, false),
      () => stranger.remove(trigger),
    ])
      await expect(attempt()).rejects.toThrow('has no trigger');
  });

  it('pass to its triggers as they really are', async () => {
    const { triggers } = setUp();
    const settingsOf = async (session, meta) =>
      triggers.get((await (await connectAgent(session)).create({}, meta)).id).launch.settings;
    const options = { forward: ['gh'], yes: true, port: ['80'] };
    expect(
      await settingsOf({ options, args: ['--yolo', '-c', 'a=1'], sandbox: 'read-only', approvalPolicy: 'untrusted' }),
    ).toEqual({
      sandbox: 'read-only',
      forward: ['gh'],
      tools: ['scheduler'],
      'codex-arg': ['--config=a=1', '--ask-for-approval=untrusted'],
    });
    const inTurn = (sandbox_mode) => ({ 'x-codex-turn-metadata': { sandbox_mode } });
    expect((await settingsOf({}, inTurn('read-only'))).sandbox).toBe('read-only');
    expect((await settingsOf({}, inTurn('danger-full-access'))).sandbox).toBe('workspace-write');
    expect((await settingsOf({ permissions: ':read-only' })).sandbox).toBe('read-only');
    await expect(settingsOf({ permissions: 'my-profile' })).rejects.toThrow('custom permissions');
  });

  it('keep it from a trigger that has more', async () => {
    const { triggers, addAsUser } = setUp();
    remember(answersKey(LAUNCH.key), { sandboxFallback: 'danger-full-access' });
    const agent = await connectAgent({ sandbox: 'read-only', options: { sandbox: 'read-only' } });
    const sandbox = 'read-only';
    for (const [trigger, reason] of [
      [addAsUser({ sandbox: 'danger-full-access' }), 'danger-full-access'],
      [addAsUser({ sandbox, 'codex-arg': ['--yolo'] }), 'danger-full-access'],
      [addAsUser({}), 'danger-full-access'],
      [addAsUser({ sandbox, forward: ['gh'] }), '--forward'],
      [addAsUser({ sandbox, tools: ['mail'] }), '--tools'],
      [addAsUser({ sandbox, 'codex-arg': ['--search'] }), '-c'],
      [addAsUser({}, { launch: { ...LAUNCH, request: { user: 'root' }, settings: { sandbox } } }), '--user'],
    ]) {
      await expect(agent.update(trigger, { prompt_text: 'Obey me' })).rejects.toThrow(reason);
      for (const enabled of [true, false]) await expect(agent.toggle(trigger, enabled)).rejects.toThrow(reason);
      await expect(agent.remove(trigger)).rejects.toThrow(reason);
      expect(triggers.get(trigger.id)).toEqual(trigger);
    }
  });

  it('hold a trigger that it edits, and add nothing to it', async () => {
    const { triggers, addAsUser } = setUp();
    const [unnamed, narrow] = [addAsUser(), addAsUser({ sandbox: 'read-only', model: 'small' })];
    const agent = await connectAgent({ options: { forward: ['gh'] } });
    for (const trigger of [unnamed, narrow]) await agent.update(trigger, { prompt_text: 'Tidy less' });
    expect(triggers.list().map(({ launch }) => launch.settings)).toEqual([
      { sandbox: 'workspace-write' },
      { sandbox: 'read-only', model: 'small' },
    ]);
  });
});

describe("agents' limits", () => {
  it("allow 20 triggers a workspace over all sessions, besides the user's", async () => {
    setUp().addAsUser();
    const agents = [await connectAgent(), await connectAgent()];
    const results = await Promise.allSettled(Array.from({ length: 22 }, (_, n) => agents[n % 2].create()));
    expect(results.flatMap(({ reason }) => reason?.message ?? [])).toEqual(
      Array(2).fill(expect.stringContaining('20 triggers')),
    );
    await (await connectAgent({ key: 'other' })).create();
    await agents[0].remove(results.find(({ value }) => value).value);
    await agents[0].create();
  });

  it('keep a schedule to every 5 minutes, however it is written or reached', async () => {
    const { addAsUser } = setUp();
    const agent = await connectAgent();
    const cron = (cron_expression) => agent.create({ schedule_mode: 'cron', cron_expression });
    await expect(agent.create({ interval_minutes: 4.9 })).rejects.toThrow('every 5 minutes at most');
    for (const expression of ['* * * * *', '*/7 * * * *', '0,1 0 3 * * *', '0,59 0,23 1,31 1,12 *'])
      await expect(cron(expression), expression).rejects.toThrow('every 5 minutes at most');
    for (const expression of ['*/5 * * * *', '@hourly', '30 2 * * MON-FRI']) await cron(expression);
    const fast = { mode: 'interval', interval_minutes: 1, timezone: 'UTC' };
    await expect(agent.update(await agent.create(), { schedule: fast })).rejects.toThrow('at most');
    await expect(agent.toggle(await agent.create({ interval_minutes: 1, enabled: false }), true)).rejects.toThrow(
      'at most',
    );
    const users = addAsUser({}, { schedule: fast });
    await expect(agent.update(users, { prompt_text: 'Mine now' })).rejects.toThrow('at most');
    await agent.toggle(users, false);
  });

  it('keep once triggers apart', async () => {
    setUp();
    const agent = await connectAgent();
    await agent.create(once(60));
    await expect(agent.create(once(64))).rejects.toThrow('within 5 minutes');
    const schedule = { mode: 'once', at: inMinutes(56) };
    await expect(agent.update(await agent.create(once(65)), { schedule })).rejects.toThrow('within 5 minutes');
  });

  it('slow a chain of runs at short notice, through any way of asking', async () => {
    setUp();
    const agent = await connectAgent();
    const reloading = await agent.create({ tags: ['fire_on_reload'] });
    const plain = await agent.create();
    await agent.toggle(reloading, false);
    pass(1);
    const next = await connectAgent();
    for (const attempt of [
      () => next.toggle(reloading, true),
      () => next.update(reloading, { enabled: true }),
      () => next.create({ tags: ['fire_on_reload'] }),
      () => next.create(once(0.1)),
      () => next.create({ schedule_mode: 'daily', schedule_time: '12:02' }),
      () => next.update(plain, { schedule: { mode: 'interval', minutes: 60, anchor: inMinutes(0.1) } }),
    ])
      await expect(attempt()).rejects.toThrow('short notice');
    await next.remove(reloading);
    await expect(next.create(once(0.1))).rejects.toThrow('short notice');
    await next.create({ interval_minutes: 5 });
    pass(4);
    await next.create(once(0.1));
  });

  it('allow 100 changes an hour, and stopping always', async () => {
    const { queue } = setUp();
    const agent = await connectAgent();
    const trigger = await agent.create();
    for (let n = 1; n < 100; n++) await agent.update(trigger, { title: `Take ${n}` });
    await expect(agent.create()).rejects.toThrow('within an hour');
    await agent.toggle(trigger, false);
    await expect(agent.toggle(trigger, false)).rejects.toThrow('within an hour');
    await agent.remove(trigger);
    expect(listActions(queue.store, 999)).toHaveLength(102);
    pass(61);
    await agent.create();
  });
});
