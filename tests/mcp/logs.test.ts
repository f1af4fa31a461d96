import { appendFileSync, existsSync, truncateSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { readLine } from '../../mcp/packs/logs/lines.ts';
import { LAUNCH, newRun, openQueue } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { connectAgent } from './setup.ts';

async function setUp(contents, TZ = 'CET-1') {
  const host = makeHost({ TZ });
  host.enter();
  const directory = `${host.root}/project`;
  for (const [name, content] of Object.entries(contents)) host.write({ [`${directory}/${name}`]: content });
  const { call } = await connectAgent({ options: { tools: ['logs'] }, directory });
  const messages = async (name, input) => (await call(name, input)).entries.map(({ msg }) => msg);
  return { host, directory, call, messages };
}

const APP = `\ufeff2020-06-03 12:00:00 INFO started, no error yet\r
2020-06-03 12:05:00,250 ERROR failed\r
Traceback:\r
  at main\r
2020-06-03T11:10:00Z \x1b[33mWARN\x1b[0m slow\r\n`;

it.each([
  ['no error found', undefined],
  ['INFO recovered from ERROR', 'info'],
  ['2020/06/03 12:00:00 [error] 7#7: refused', 'error'],
  ['level=warn msg="ERROR budget"', 'warning'],
  ['error: cannot find it', 'error'],
  ['⚠️ low', 'warning'],
  ['{"level":20,"msg":"ERROR"}', 'debug'],
])('reads the level of %s', (line, level) => expect(readLine(line, () => '+0000').level).toBe(level));

it("filters a file by level and time, in the workspace's zone, and keeps a trace with its error", async () => {
  const { call, messages } = await setUp({
    'wide.log': Buffer.from(APP, 'utf16le'),
    'app.log': APP,
    'json.log': '{"time":1591185600000}',
    '../secret.log': 'x',
  });
  const { entries, untrusted } = await call('logs_read_file', { path: 'app.log', level: 'ERROR' });
  expect(entries).toHaveLength(3);
  expect(entries[2]).toEqual({ ts: '2020-06-03T11:05:00.250Z', level: 'error', msg: '  at main' });
  expect(untrusted).toBeDefined();
  const last = ['2020-06-03T11:10:00Z WARN slow'];
  expect(await messages('logs_read_file', { path: 'app.log', since: '2020-06-03T11:06' })).toEqual(last);
  expect(await messages('logs_read_file', { path: 'app.log', level: 'warn', tail: 1 })).toEqual(last);
  expect(await messages('logs_read_file', { path: 'json.log', since: '2020-06-04' })).toEqual([]);
  await expect(call('logs_read_file', { path: 'app.log', level: 'loud' })).rejects.toThrow('no level "loud"');
  await expect(call('logs_read_file', { path: 'app.log', since: 'lately' })).rejects.toThrow('not a date');
  expect((await call('logs_tail')).unreadable).toEqual([expect.stringContaining('wide.log is not UTF-8')]);
  await expect(call('logs_read_file', { path: '../secret.log' })).rejects.toThrow('outside');
});

it.skipIf(!existsSync('/usr/share/zoneinfo/Europe/Paris'))(
  'reads each time at the offset of its own season',
  async () => {
    const { call } = await setUp(
      { 'a.log': '2020-01-03 12:00:00 INFO a\n2020-06-03 12:00:00 INFO b\n' },
      'Europe/Paris',
    );
    const { entries } = await call('logs_read_file', { path: 'a.log' });
    expect(entries.map(({ ts }) => ts)).toEqual(['2020-01-03T11:00:00.000Z', '2020-06-03T10:00:00.000Z']);
  },
);

it('pages back without losing a line, and reads only the end of a huge file', async () => {
  const lines = Array.from(
    { length: 3000 },
    (_, index) => `${index % 10 ? 'INFO' : 'ERROR'} ${index} ${'é'.repeat(30)}`,
  );
  const { call, messages, directory } = await setUp({ 'a.log': lines.join('\n'), 'huge.log': '' });
  const pages = [];
  do pages.unshift(await call('logs_read_file', { path: 'a.log', level: 'error', before: pages[0]?.next_before }));
  while (pages[0].next_before);
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flatMap(({ entries }) => entries.map(({ msg }) => msg))).toEqual(
    lines.filter((line) => /^E/.test(line)),
  );
  // Sparse, and far too large to read in a test's time.
  truncateSync(`${directory}/huge.log`, 2 ** 40);
  appendFileSync(`${directory}/huge.log`, '\nfirst\nlast\n');
  expect(await messages('logs_read_file', { path: 'huge.log', tail: 2 })).toEqual(['first', 'last']);
});

it("merges this workspace's runs with its log files", async () => {
  const contents = { 'app.log': APP, 'logs/old.txt': 'plain', 'notes.txt': '', 'node_modules/a.log': '' };
  const { call, messages, host, directory } = await setUp(contents);
  utimesSync(`${directory}/logs/old.txt`, 1e9, 1e9);
  const queue = openQueue(host);
  queue.skip(newRun('Tidy', { source: 'monitor:/on/the/host' }), 'Too late');
  queue.add(newRun('Elsewhere', { launch: { ...LAUNCH, key: 'other' } }));
  const run = { level: 'warning', msg: 'Run 1 skipped: Tidy\nToo late', source: 'run:monitor' };
  expect(await call('logs_status')).toMatchObject({ log_files: 2, latest_run: run });
  expect((await call('logs_list_files')).files).toMatchObject([
    { path: `${directory}/app.log` },
    { path: `${directory}/logs/old.txt`, bytes: 5, mtime: '2001-09-09T01:46:40.000Z' },
  ]);
  const all = await messages('logs_tail');
  expect([all.length, all[0], all[2], all[6]]).toEqual([7, run.msg, '  at main', 'plain']);
  expect(await call('logs_tail', { since: '1h' })).toMatchObject({ truncated: false, entries: [run] });
  expect(await call('logs_tail', { source: 'files', level: 'error', tail: 1 })).toMatchObject({
    truncated: true,
    entries: [{ msg: '  at main', source: `${directory}/app.log` }],
  });
});
