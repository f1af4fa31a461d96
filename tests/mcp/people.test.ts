// The notify-send stand-in records its arguments. How they are read is from libnotify's tools/notify-send.c, which
// passes the body through g_strcompress. Neither it nor the osascript stand-in shows anything.
import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { birthOf } from '../../lib/system/liveness.ts';
import { withToolStore } from '../../mcp/frame/tool-store.ts';
import { Inbox, isAwaited } from '../../mcp/packs/people/inbox.ts';
import { notify } from '../../mcp/packs/people/notify.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { connectAgent, pass, setUp } from './setup.ts';

const connect = (key) => connectAgent({ key, options: { tools: ['people'] } });
const withInbox = (work) => withToolStore((store) => work(new Inbox(store)));
const awaited = (id) => expect.poll(() => withInbox((inbox) => isAwaited(inbox.get(id))), PATIENCE);

async function start() {
  const { host } = setUp();
  const script = `#!/bin/sh\nprintf '%s\\n' "$@" >>${host.root}/notified\n`;
  host.write({ 'bin/notify-send': script, 'bin/osascript': script, notified: '' }, 0o755);
  const notified = () => readFileSync(`${host.root}/notified`, 'utf8').split('\n').slice(0, -1);
  const agent = await connect();
  return { host, notified, ...agent, ask: (message) => agent.call('talk_to_human', { message, wait_seconds: 0 }) };
}

it('lets the user answer a waiting agent from the command line', async () => {
  const { host, call, notified } = await start();
  const message = 'Tag it?\x1b]0;title\x07\x9b2J\u202e\nReply:\nyes';
  const waiting = call('talk_to_human', { message }, { threadId: 'abc' });
  await awaited(1).toBe(true);
  expect(notified()).toContain('codex-devpod inbox: message 1');
  const [listed, shown] = await Promise.all([host.cli(['inbox', '--json']), host.cli(['inbox', 'show', '1'])]);
  expect(JSON.parse(listed.stdout)).toMatchObject([{ id: 1, state: 'waiting', text: message }]);
  expect(listed.stdout + shown.stdout).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
  expect(shown.stdout).toMatch(/resume abc\n\n│ Tag it\?\n│ Reply:\n│ yes\n$/);
  expect((await host.cli(['inbox', 'reply', '1', '-'], { input: 'Not yet.\n--later\n' })).stderr).toContain('Sent to');
  expect(await waiting).toMatchObject({ state: 'answered', reply: 'Not yet.\n--later' });
  const again = await host.cli(['inbox', 'reply', '1', 'go', 'on']);
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining('has a reply') });

  const reporting = call('report_to_supervisor', { summary: 'Done', wait_seconds: 60 });
  await awaited(2).toBe(true);
  expect((await host.cli(['inbox', 'dismiss', 'reports'])).stderr).toContain('Dismissed 1');
  expect(await reporting).toMatchObject({ report_id: 2, state: 'dismissed' });
});

it('takes replies on a terminal, and pasted lines as one', async () => {
  const { host, ask } = await start();
  for (const message of ['First?', 'Second?', 'Third?']) await ask(message);
  const terminal = openTerminal(host);
  terminal.start('inbox');
  await terminal.waitFor(/│ Third\?\s+Reply to 3/);
  terminal.type('one\rtwo\r');
  await terminal.waitFor('Reply to 2');
  terminal.press('Enter');
  await terminal.waitFor('Reply to 1');
  terminal.press('C-c');
  expect(await terminal.status()).toBe(0);
  expect(await withInbox((inbox) => [1, 2, 3].map((id) => inbox.get(id).reply))).toEqual([null, null, 'one\ntwo']);
});

it('keeps a reply for a later run, and from other workspaces', async () => {
  const { ask } = await start();
  expect(await ask('Which port?')).toMatchObject({ message_id: 1, state: 'open' });
  expect(await ask('Which port?')).toMatchObject({ message_id: 1 });
  await expect(withInbox((inbox) => inbox.dismiss([1, 9]))).rejects.toThrow('no message or report 9');
  expect(await withInbox((inbox) => inbox.list(false, 10))).toHaveLength(1);
  await withInbox((inbox) => inbox.reply(1, '8080'));
  const [later, other] = [await connect(), await connect('other')];
  expect((await later.call('talk_to_human')).messages).toMatchObject([{ message: 'Which port?', reply: '8080' }]);
  expect((await later.call('talk_to_human', { message_id: 1 })).reply).toBe('8080');
  await expect(other.call('talk_to_human', { message_id: 1 })).rejects.toThrow('no message');
  expect((await other.call('talk_to_human')).messages).toEqual([]);
});

it('stops waiting when the call is cancelled, and keeps the question', async () => {
  const { client } = await start();
  const stop = new AbortController();
  const call = { name: 'talk_to_human', arguments: { message: 'Well?', wait_seconds: 3600 } };
  const waiting = client.callTool(call, undefined, { signal: stop.signal }).catch(() => {});
  await awaited(1).toBe(true);
  stop.abort();
  await waiting;
  await awaited(1).toBe(false);
});

it('keeps every field of a report, and pages them', async () => {
  const { call } = await start();
  const report = { summary: 'a\nb', task_type: 'Build', files_processed: ['é f'], status: 'failed', notes: 'c\nd' };
  await call('report_to_supervisor', report);
  for (const task_type of ['other', 'build']) await call('report_to_supervisor', { summary: 'x', task_type });
  const first = await call('view_supervisor_reports', { limit: 1, task_type: 'BUILD' });
  expect(first).toMatchObject({ total_reports: 2, reports: [{ report_id: 3 }] });
  const second = await call('view_supervisor_reports', { task_type: 'build', before_id: first.next_before_id });
  expect(second.reports).toMatchObject([report]);
  expect(second.next_before_id).toBeUndefined();
  expect((await (await connect('other')).call('view_supervisor_reports')).reports).toEqual([]);
  await expect(call('report_to_supervisor', { summary: '"'.repeat(7000) })).rejects.toThrow('limit is 12000');
});

it('limits questions by the hour and in all, and notifies once for a burst', async () => {
  const { ask, notified } = await start();
  await ask('0');
  const fill = (count) =>
    withInbox((inbox) =>
      Array.from({ length: count }, (_, n) => inbox.add({ ...inbox.get(1), text: `${Date.now()} ${n}` })),
    );
  await fill(28);
  await ask('the last this hour');
  await expect(ask('more')).rejects.toThrow('30 messages in an hour');
  expect(notified().filter((line) => line.startsWith('codex-devpod'))).toHaveLength(1);
  for (const count of [30, 30, 10]) await (pass(61), fill(count));
  await expect(ask('more')).rejects.toThrow('100 open');
  await withInbox((inbox) => inbox.dismiss('all'));
  expect((await ask('more')).state).toBe('open');
});

it("keeps a notification's text as text", async () => {
  const { notified } = await start();
  const piece = fc.constantFrom('<a href="x">', '&lt;', '\\074', '\\', '"', "'", '$(id)', '--help', 'é');
  const entities = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };
  const staysText = async (text) => {
    const item = { id: 1, kind: 'message', workspace: 'app', text };
    await notify(item, 'linux');
    const body = notified()
      .at(-1)
      .replaceAll(/\\(.)/g, (_, next) => (next === '\\' ? next : '<'));
    expect(body).not.toMatch(/[<>]/);
    expect(body.replaceAll(/&\w+;/g, (entity) => entities[entity])).toBe(`From app: ${text}`);
    await notify(item, 'darwin');
    expect(notified().slice(-3)).toEqual(['--', 'codex-devpod inbox: message 1', `From app: ${text}`]);
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit: piece }), staysText), { seed: 7, numRuns: 12 });
});

it('shares cups between agents, who can wait for them', async () => {
  const [one, two] = [await start(), await connect('other')];
  expect(await one.call('take_cups', { count: 8 })).toMatchObject({ cups_taken: 8, cups_held: 8, cups_free: 2 });
  await expect(one.call('take_cups', { count: 3 })).rejects.toThrow('You hold 8');
  await expect(two.call('take_cups', { count: 3, wait_seconds: 0 })).rejects.toThrow('2 of 10 are free');
  expect(await two.call('recycle_cups')).toMatchObject({ cups_recycled: 0, cups_free: 2 });
  expect(await one.call('recycle_cups', {}, { threadId: 'another' })).toMatchObject({ cups_recycled: 0 });
  expect(await two.call('take_cups', { count: 10, location_name: 'staging' })).toMatchObject({ cups_free: 0 });
  const taking = two.call('take_cups', { count: 3, location_name: 'MIAMI' });
  const waiting = two.call('wait_at_water_cooler', { until_cups_free: 7, update_interval: 0.1 });
  expect(await one.call('wait_at_water_cooler', { duration_seconds: 0.05 })).toMatchObject({ status: 'complete' });
  expect(await one.call('recycle_cups', { count: 20 })).toMatchObject({ cups_recycled: 8 });
  expect(await taking).toMatchObject({ cups_held: 3, cups_free: 7 });
  expect((await waiting).status).toBe('cups_free');
});

it('frees cups when their lease, their session or their process ends', async () => {
  const { host, call } = await start();
  const free = async () => (await call('recycle_cups', {}, { threadId: 'onlooker' })).cups_free;
  await call('take_cups', { count: 4 });
  pass(9);
  await call('take_cups', { count: 0 });
  pass(9);
  expect(await free()).toBe(6);
  pass(2);
  expect(await free()).toBe(10);
  await expect(call('take_cups', { count: 0 })).rejects.toThrow('no lease');

  const other = await connect();
  await other.call('take_cups');
  await other.cleanup.run();
  expect(await free()).toBe(10);

  await call('take_cups');
  const { child, done } = host.startProgram('sleep', ['100']);
  await withToolStore((store) => store.run('UPDATE cups SET owner = ?', `${child.pid} ${birthOf(child.pid)}`));
  expect(await free()).toBe(9);
  child.kill('SIGKILL');
  await done;
  expect(await free()).toBe(10);
});
