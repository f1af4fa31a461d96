import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { eventsIn } from '../monitor/setup.ts';
import { runsOf } from '../support/automation.ts';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { imageWithCodex } from '../support/provision.ts';
import { PATIENCE } from '../support/terminal.ts';
import { addFile, containerWorkspace, fixture, FULL_ACCESS } from '../support/turns.ts';

const QUICK = ['--watch-debounce', '0.05'];

describeWithDocker('monitor, in a container', () => {
  it("keeps one conversation through a kill, skips the agent's output, and misses no one else's", async () => {
    const host = makeHost();
    const folder = `${host.root}/drop box/inbox`;
    host.write({
      [`${folder}/MONITOR.md`]: 'Look at {{container_path}}',
      [`${folder}/.codex-monitor-triggers.json`]: '{}',
    });
    chmodSync(folder, 0o777);
    const { args } = await containerWorkspace({ runArgs: ['--volume', `${host.root}/drop box:/srv/my data`] });
    const inside = '/srv/my data/inbox';
    const monitor = [...args, 'monitor', '--watch-path', folder, ...QUICK];
    const write = (name) => host.write({ [`${folder}/${name}`]: `text of ${name}` });

    const first = host.startCli([
      ...monitor,
      ...fixture(host, [
        { run: `cat '${inside}/one.txt'`, expect: 'text of one.txt' },
        addFile(`${inside}/summary.md`, 'done'),
        { run: 'echo done >> log.txt', arguments: { workdir: inside } },
        { run: 'touch .busy; until [ -e theirs.txt ]; do sleep 0.1; done', arguments: { workdir: inside } },
        { say: 'First answer', expect: `Look at ${inside}/one.txt` },
        { say: 'Second answer', expect: ['First answer', `Look at ${inside}/theirs.txt`] },
      ]),
    ]);
    await expect.poll(() => first.output.stderr, PATIENCE).toContain(`which is ${inside} in`);
    expect(first.output.stderr).toContain('trigger import');
    write('one.txt');
    await expect.poll(() => existsSync(`${folder}/.busy`), PATIENCE).toBe(true);
    write('theirs.txt');
    await expect.poll(() => first.output.stdout, PATIENCE).toBe('First answer\nSecond answer\n');
    expect((await host.cli(monitor)).stderr).toContain(`A monitor is watching ${folder} already`);
    first.child.kill('SIGKILL');
    await first.done;

    write('while-down.txt');
    const once = (steps, ...more) => host.cli([...monitor, '--watch-once', ...fixture(host, steps), ...more]);
    const restarted = await once([{ say: 'Third answer', expect: ['First answer', 'while-down.txt'] }]);
    expect(restarted, restarted.stderr).toMatchObject({ status: 0, stdout: 'Third answer\n' });
    const runs = await runsOf(host);
    // On a slow machine the redirection may take too long to be sure of, and then comes marked.
    const reported = runs
      .flatMap(({ prompt }) => eventsIn(prompt))
      .filter((e) => !(e.maybe_yours && /log/.test(e.path)));
    expect(reported.map(({ path }) => path)).toEqual(['one', 'theirs', 'while-down'].map((n) => `${inside}/${n}.txt`));
    expect(new Set(runs.map(({ conversationId }) => conversationId)).size).toBe(1);

    write('afresh.txt');
    const steps = [
      { call: 'mcp__codex_devpod__check_monitor_status', expect: 'inbox' },
      { say: 'Anew', expect: 'Speak like a pirate', reject: 'First answer' },
    ];
    const anew = await once(
      steps,
      '--new-session',
      '--codex-arg',
      '--config=developer_instructions="Speak like a pirate"',
    );
    expect(anew, anew.stderr).toMatchObject({ status: 0, stdout: 'Anew\n' });

    const dry = await host.cli([...monitor, '--dry-run', 'one.txt', '--watch-include-content']);
    expect(dry.stdout).toMatch(new RegExp(`^Look at ${inside}/one.txt\n[^]*text of one.txt`));
    const elsewhere = `${host.root}/inbox`;
    host.write({ [`${elsewhere}/a`]: '' });
    const unseen = await host.cli([...monitor, '--watch-path', elsewhere, '--watch-template', 'x', '--dry-run', 'a']);
    expect(unseen).toMatchObject({ status: 1, stderr: expect.stringContaining(`cannot see ${elsewhere}`) });
    expect(readdirSync(elsewhere)).toEqual(['a']);
  });

  it('makes a managed container with the settings that it was given', async () => {
    const host = makeHost();
    const { folder, directory } = plainProject(host);
    const settings = ['--yes', '--image', await imageWithCodex(IMAGES.debian), '--network', 'none', ...FULL_ACCESS];
    const steps = [
      { run: 'ls /sys/class/net', expect: 'lo', reject: 'eth' },
      { say: 'Done', expect: `Read ${directory}/file` },
    ];
    const monitor = ['monitor', '--watch-once', '--retries', '0', '--watch-template', 'Read {path}', ...QUICK];
    const once = await host.cli([...settings, ...fixture(host, steps), ...monitor], { cwd: folder });
    expect(once, once.stderr).toMatchObject({ status: 0, stdout: 'Done\n' });
  });
});

it('takes a state file, repeats a failed run, and saves, lists and removes a monitor', async () => {
  const host = makeHost();
  const folder = `${host.root}/project`;
  host.write({ 'project/done.txt': '', 'project/new.txt': '', 'state.json': { [`${folder}/done.txt`]: 4e9 } });
  const monitor = ['--runtime', 'local', '-w', folder, 'monitor', '--watch-template', 'Do {name}', ...QUICK];
  const steps = [{ fail: 'Overloaded' }, { say: 'Done', expect: 'Do new.txt', reject: 'done.txt' }];
  const once = await host.cli([
    ...monitor,
    ...fixture(host, steps),
    '--watch-once',
    '--watch-state-file',
    'state.json',
  ]);
  expect(once, once.stderr).toMatchObject({ status: 0, stdout: 'Done\n' });
  expect((await runsOf(host)).map(({ state }) => state)).toEqual(['failed', 'succeeded']);
  expect(JSON.parse(readFileSync(`${host.root}/state.json`, 'utf8'))[`${folder}/new.txt`]).toBeGreaterThan(0);

  const save = (...more) => host.cli([...monitor, ...fixture(host, [{ say: 'Saved' }]), '--save', ...more]);
  expect((await save('--no-service')).stderr).toContain('service is not running');
  expect((await save()).stderr).toContain('service install');
  host.write({ 'project/later.txt': '' });
  await expect.poll(async () => (await runsOf(host))[2]?.answer, PATIENCE).toBe('Saved');
  expect((await host.cli(['monitor', 'list'])).stdout).toMatch(/project +monitor:1 +running +yes +0/);
  expect((await host.cli(['monitor', 'remove', 'project'])).status).toBe(0);
  expect((await host.cli(['monitor', 'list', '--json'])).stdout).toBe('[]\n');
});

it("fires the workspace's triggers too, gives runs the scheduler tools, and stops one that takes too long", async () => {
  const host = makeHost();
  const folder = path.dirname(host.write({ 'project/MONITOR.md': 'Do {{file}}', 'project/waiting.txt': '' }));
  const steps = [
    { call: 'mcp__codex_devpod__check_monitor_status', expect: 'running' },
    { say: 'Triggered', expect: 'Good morning' },
  ];
  const local = ['--runtime', 'local', '-w', folder];
  const added = await host.cli([
    ...local,
    ...fixture(host, steps),
    'trigger',
    'add',
    '--every',
    '1d',
    '--fire-on-reload',
    '--no-service',
    'Good morning',
  ]);
  expect(added.status, added.stderr).toBe(0);
  const slow = fixture(host, [{ run: 'sleep 600' }]);
  const monitor = host.startCli([
    ...local,
    ...FULL_ACCESS,
    ...slow,
    'monitor',
    ...QUICK,
    '--watch-existing',
    '--no-service',
    '--timeout',
    '1s',
  ]);
  await expect.poll(() => monitor.output.stderr, PATIENCE).toMatch(/created waiting.txt\): timed-out/);
  await expect.poll(() => runsOf(host), PATIENCE).toContainEqual(expect.objectContaining({ answer: 'Triggered' }));
  monitor.child.kill();
  await monitor.done;
});

it.each([
  [[], 'MONITOR.md as the prompt: there is no such file'],
  [['--watch-template', '{{filenmae}}'], 'unknown variable, {{filenmae}}'],
  [['--watch-template', 'x', '--watch-debounce', '2,5'], '--watch-debounce must be seconds'],
  [['--watch-path', 'nowhere'], 'nowhere is not a folder'],
])('refuses %j before it starts anything', async (args, message) => {
  const host = makeHost();
  mkdirSync(`${host.root}/empty`);
  const { status, stderr } = await host.cli(['monitor', ...args], { cwd: `${host.root}/empty` });
  expect(stderr).toContain(message);
  expect(status).not.toBe(0);
});
