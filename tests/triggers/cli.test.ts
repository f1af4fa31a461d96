import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { runsOf } from '../support/automation.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local'];
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 300 });
const listOf = async (host) => JSON.parse((await host.cli(['trigger', 'list', '--json'])).stdout);
const record = (id, schedule, more = {}) => ({
  id,
  title: `Title ${id}`,
  prompt_text: 'go',
  schedule,
  enabled: false,
  ...more,
});

test('refuses a past time, and a workspace that could not run unattended, and stores nothing', async () => {
  const host = makeHost({ TZ: 'Asia/Tokyo' });
  const past = await host.cli(['trigger', 'add', ...LOCAL, '--at', '2020-01-01 09:00', 'go']);
  expect(past).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('2020-01-01T09:00:00+09:00 is in the past'),
  });
  const signedOut = await host.cli(['trigger', 'add', ...LOCAL, '--daily', '3:00', 'go']);
  expect(signedOut).toMatchObject({ status: 1, stderr: expect.stringContaining('not signed in') });
  expect(await listOf(host)).toEqual([]);
});

test('edits made at once all hold, and keep what they do not name', async () => {
  const host = makeHost({ TZ: 'Asia/Tokyo' });
  await host.cli(
    ['trigger', 'add', ...LOCAL, '--disabled', '--daily', '3:00', '--model', 'm1', '--title', 'Café', '-'],
    { input: 'old' },
  );
  const edits = [['new'], ['--timezone', 'Europe/Oslo'], ['--timeout', '2h'], ['--sandbox', 'read-only']];
  const results = await Promise.all(edits.map((edit) => host.cli(['trigger', 'edit', 'CAFÉ', ...edit])));
  expect(results.map(({ stderr }) => stderr)).toEqual(['', '', '', '']);
  expect(await listOf(host)).toMatchObject([
    { prompt_text: 'new', timeout_seconds: 7200, schedule: { time: '03:00', timezone: 'Europe/Oslo' } },
  ]);
  expect((await host.cli(['trigger', 'show', 'café'])).stdout).toContain('--sandbox read-only --model m1');
});

test('imports the good records once, names the bad ones, and exports what it can import', async () => {
  const host = makeHost({ TZ: 'Asia/Tokyo' });
  const triggers = [
    record('a', { time: '07:30' }, { last_fired: null }),
    record(
      'b',
      { mode: 'INTERVAL', minutes: 45, tz: 'Europe/Oslo' },
      { last_fired: '2026-03-03T06:30:00.004000+00:00' },
    ),
    record('c', { mode: 'once', at: '2099-04-01T15:00:00', timezone: 'Europe/Oslo' }),
    record('d', { mode: 'once', at: '2099-04-01T15:00:00' }),
    record('e', { mode: 'weekly' }),
    { id: 'f' },
    record('a', { time: '08:00' }),
  ];
  host.write({
    '.codex-monitor-triggers.json': `\uFEFF${JSON.stringify({ triggers }, null, 2).replaceAll('\n', '\r\n')}`,
  });
  const { status, stderr } = await host.cli(['trigger', 'import', ...LOCAL]);
  expect(status).toBe(1);
  expect(stderr.match(/Record \d/g)).toEqual(['Record 3', 'Record 5', 'Record 6', 'Record 7']);
  expect(stderr).toContain('Write 2099-04-01T15:00:00+00:00 or 2099-04-01T15:00:00+02:00.');
  expect((await host.cli(['trigger', 'import', ...LOCAL])).stderr).toContain('Imported 0 of 7');

  await host.cli(['trigger', 'export', ...LOCAL, 'out.json']);
  const exported = JSON.parse(readFileSync(`${host.root}/out.json`, 'utf8')).triggers;
  expect(exported.map(({ schedule }) => schedule)).toEqual([
    { mode: 'daily', time: '07:30', timezone: 'UTC' },
    { mode: 'interval', interval_minutes: 45, anchor: '2026-03-03T06:30:00.004Z', timezone: 'Europe/Oslo' },
    { mode: 'once', at: '2099-04-01T15:00:00+00:00', timezone: 'UTC' },
  ]);
  expect((await host.cli(['trigger', 'export', ...LOCAL, 'out.json'])).stderr).toContain('--overwrite');

  host.write({ 'other/file': '' });
  const other = [...LOCAL, '-w', 'other'];
  for (const count of [3, 0])
    expect((await host.cli(['trigger', 'import', ...other, 'out.json'])).stderr).toContain(`Imported ${count} of 3`);
  const again = JSON.parse((await host.cli(['trigger', 'export', ...other])).stdout).triggers;
  expect(again).toEqual(exported.map((trigger) => ({ ...trigger, id: expect.stringMatching(/^\w{32}$/) })));
});

describeWithDocker('in a container', () => {
  test('a trigger runs by hand and under the service, in its directory', async () => {
    const host = makeHost({ TZ: 'Asia/Tokyo' });
    const { args, select, directory } = await containerWorkspace();
    const model = fixture(host, [{ run: 'pwd' }]);
    const add = (...more) => host.cli(['trigger', 'add', ...model, ...more]);

    const unanswered = await add(...select, '--daily', '03:00', 'go');
    expect(unanswered).toMatchObject({ status: 1, stderr: expect.stringContaining('--sandbox danger-full-access') });
    const added = await add(
      ...args,
      '--at',
      '2099-07-01T09:00',
      '--timezone',
      'Europe/Oslo',
      '--title',
      'Where',
      'In {{watch_root}}',
    );
    expect(added.stdout).toContain(
      '2099-07-01 09:00:00 Europe/Oslo  (2099-07-01 16:00:00 here, 2099-07-01 07:00:00 UTC)',
    );
    expect(added.stderr).toContain('does not start at login');
    const byHand = await host.cli(['trigger', 'run', 'where']);
    expect([byHand.status, byHand.stdout.trim()], byHand.stderr).toEqual([0, directory]);

    const service = host.startCli(['service', 'run'], { cwd: '/', env: { TZ: 'America/Denver' } });
    await eventually(() => expect(service.output.stderr).toContain('The service is running'));
    expect((await host.cli(['trigger', 'edit', 'where', '--every', '2s'])).stderr).toBe('');
    await eventually(async () => expect((await runsOf(host))[1]?.state).toBe('succeeded'));
    await host.cli(['trigger', 'remove', 'where']);
    const [, fired] = await runsOf(host);
    expect([fired.prompt, fired.answer.trim()]).toEqual([`In ${directory}`, directory]);
    service.child.kill();
    expect((await service.done).status).toBe(143);
    expect((await runsOf(host)).filter(({ endedAt }) => !endedAt)).toEqual([]);
  });
});
