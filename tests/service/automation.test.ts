import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { logUser } from '../../lib/service/log.ts';
import { isRunning } from '../../lib/store/owners.ts';
import { liveSchedulers } from '../../lib/triggers/presence.ts';
import { openQueue, runsOf } from '../support/automation.ts';
import { startGateway } from '../support/gateway.ts';
import { CLI, makeHost, ROOT } from '../support/host.ts';
import { servicesOf } from '../support/service.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';
import { makeUser, packCopy } from '../update/copies.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const WATCH = ['monitor', '--watch-path', 'inbox', '--watch-template', 'Go', '--watch-debounce', '0.05'];
const DAILY = ['trigger', 'add', '--daily', '3:00', '--title', 'Job'];
/** While the file `hold` exists, the command notes that it has begun, and waits. */
const HELD = 'while [ -e hold ]; do touch began; sleep 0.1; done';

const until = (look) => expect.poll(look, PATIENCE);
const stateOf = (host) => `${host.home}/.local/state/codex-devpod`;
const statusOf = async (host) => JSON.parse((await host.cli(['service', 'status', '--json'])).stdout);
const script = (host, run) => [...LOCAL, ...fixture(host, [{ run }], { repeat: true })];

/** A project, with commands that run in it. */
function projectOf(host) {
  host.write({ 'app/inbox/.keep': '' });
  const cwd = `${host.root}/app`;
  return {
    cwd,
    cli: (args, env = {}) => host.cli(args, { cwd, env }),
    start: (args, env = {}) => host.startCli(args, { cwd, env }),
    hold: () => (rmSync(`${cwd}/began`, { force: true }), host.write({ 'app/hold': '' })),
    begun: () => until(() => existsSync(`${cwd}/began`)).toBe(true),
    letGo: () => rmSync(`${cwd}/hold`),
  };
}

test("fires a trigger with its own variables and not the starter's, and exits when none is left", async () => {
  const host = makeHost();
  const app = projectOf(host);
  const starter = { DOCKER_CONTEXT: 'starter', NO_PROXY: 'starter', PATH: `/starter:${host.env.PATH}` };
  await app.cli([...script(host, 'true'), 'exec', 'go'], starter);
  const [service] = servicesOf(host.root);
  expect(await statusOf(host)).toMatchObject({ state: 'running', pid: service.pid, sessions: [{ turns: [] }] });
  expect(existsSync(`${stateOf(host)}/automation.sqlite`)).toBe(false);

  const show = script(host, 'env | grep -c starter; echo "$DOCKER_CONTEXT ${MY_KEY-none}"');
  const added = await app.cli([...show, ...DAILY, '--fire-on-reload', 'go'], { DOCKER_CONTEXT: 'mine', MY_KEY: 'x' });
  expect(added.stderr).toContain('service install');
  await until(() => runsOf(host)).toMatchObject([{ state: 'succeeded', answer: '0\nmine none' }]);
  expect(readFileSync(`${stateOf(host)}/service-v1/log`, 'utf8')).toMatch(/^\d{4}-\S+Z \[\d+] Run 1 .*succeeded/m);

  expect((await app.cli(['service', 'stop'])).stderr).toContain('Triggers and saved monitors wait');
  expect([isRunning(service), (await app.cli(['service', 'status'])).status]).toEqual([false, 1]);
  await app.cli(['service', 'start']);
  expect(liveSchedulers(openQueue(host).store)).toMatchObject([{ pid: servicesOf(host.root)[0].pid }]);
  await app.cli(['trigger', 'disable', 'Job']);
  await until(() => servicesOf(host.root)).toEqual([]);
});

test("leaves triggers to a monitor's scheduler, and everything to `service run`", async () => {
  const host = makeHost();
  const app = projectOf(host);
  const show = script(host, 'echo "${WHO-nobody}"');
  await app.cli([...show, 'trigger', 'add', '--every', '1s', '--title', 'Job', 'go']);
  const [onDemand] = servicesOf(host.root);
  const { store } = openQueue(host);
  const answers = () => store.all("SELECT answer FROM runs WHERE state = 'succeeded'").map(({ answer }) => answer);

  const monitor = app.start([...show, ...WATCH], { WHO: 'monitor' });
  await until(() => answers().slice(-2)).toEqual(['monitor', 'monitor']);
  monitor.child.kill();
  await monitor.done;
  expect(answers().join(' ')).toMatch(/^(nobody )*(monitor ?)+(nobody ?)*$/);

  const byHand = app.start(['service', 'run'], { WHO: 'service' });
  await until(() => answers().at(-1)).toBe('service');
  await until(() => isRunning(onDemand)).toBe(false);
  await app.cli(['service', 'stop', '--yes']);
  expect((await byHand.done).status).toBe(143);
});

test("holds a run whose model's key the service lacks", async () => {
  const host = makeHost();
  const provider = 'name = "mine"\nbase_url = "http://127.0.0.1:9/v1"\nenv_key = "MY_KEY"';
  host.write({ 'home/.codex/config.toml': `model_provider = "mine"\n[model_providers.mine]\n${provider}\n` });
  const added = await projectOf(host).cli([...LOCAL, ...DAILY, '--fire-on-reload', 'go'], { MY_KEY: 'canary' });
  expect(added.stderr).toContain("taken from MY_KEY in the service's environment");
  await until(() => runsOf(host)).toMatchObject([{ state: 'queued', error: expect.stringContaining('MY_KEY') }]);
});

test('a gateway and a monitor go on when the service is killed, and end when it is stopped', async () => {
  const host = makeHost();
  const app = projectOf(host);
  const args = script(host, `${HELD}; echo done`);
  await app.cli([...args, ...DAILY, '--disabled', 'go']);
  const monitor = app.start([...args, ...WATCH]);
  const gateway = await startGateway(host, args, { cwd: app.cwd });
  await until(() => monitor.output.stderr).toContain('Watching');
  app.hold();
  host.write({ 'app/inbox/one': '' });
  const byHand = app.start(['trigger', 'run', 'Job']);
  await until(async () => (await statusOf(host)).turns).toEqual({ working: 2, needsYou: 0 });

  process.kill(servicesOf(host.root)[0].pid, 'SIGKILL');
  host.write({ 'app/inbox/two': '' });
  expect(await byHand.done).toMatchObject({ status: 1, stderr: expect.stringContaining('The service ended') });
  app.letGo();
  await until(() => monitor.output.stdout).toBe('done\ndone\n');
  await until(() => gateway.output.stderr).toMatch(/Going on in a new one[^]*Serving/);
  expect((await gateway.complete({ prompt: 'go' })).body.content).toBe('done');
  expect(gateway.output.stdout).toBe(`${gateway.url}\n`);
  expect((await runsOf(host)).map(({ cause, state }) => `${cause} ${state}`).sort()).toEqual([
    ...['file interrupted', 'file succeeded', 'file succeeded', 'gateway succeeded', 'trigger interrupted'],
  ]);

  app.hold();
  const cut = gateway.complete({ prompt: 'go' });
  await app.begun();
  expect(await app.cli(['service', 'stop'])).toMatchObject({ status: 1, stderr: expect.stringContaining('--yes') });
  expect((await app.cli(['service', 'stop', '--yes'])).status).toBe(0);
  expect(await cut).toMatchObject({ status: 400, body: { code: 'interrupted' } });
  for (const { done } of [gateway, monitor])
    expect(await done).toMatchObject({ status: 1, stderr: expect.stringContaining('The service was stopped.') });
  expect(servicesOf(host.root)).toEqual([]);
});

test('a gateway follows an edited configuration, and its secrets stay in one session until it ends', async () => {
  const host = makeHost();
  const app = projectOf(host);
  const args = script(host, 'echo "$PPID ${CODEX_GATEWAY_TOKEN-none}"');
  const env = { MY_KEY: 'canary', CODEX_GATEWAY_TOKEN: 'a-token-of-my-own' };
  const [plain, secret] = await Promise.all(
    [args, [...args, '--forward', 'env:MY_KEY']].map((words) => startGateway(host, words, { cwd: app.cwd, env })),
  );
  const ask = async (gateway) => (await gateway.complete({ prompt: 'go' })).body.content;
  const before = [await ask(plain), await ask(secret)];
  expect(before).toEqual([expect.stringMatching(/^\d+ none$/), expect.stringMatching(/^\d+ none$/)]);
  expect([await ask(plain), await ask(secret)]).toEqual(before);
  host.write({ 'home/.codex/config.toml': 'model_reasoning_effort = "low"\n' });
  const after = await ask(plain);
  expect([after === before[0], await ask(plain)]).toEqual([false, after]);

  secret.child.kill('SIGKILL');
  await until(async () => (await statusOf(host)).sessions).toHaveLength(1);
  await until(() => existsSync(`/proc/${Number.parseInt(before[1])}`)).toBe(false);
});

test("does not go on with an interrupted monitor's run until it is retried by hand", async () => {
  const host = makeHost();
  const app = projectOf(host);
  app.hold();
  host.write({ 'app/inbox/one': '' });
  const monitor = app.start([...script(host, `${HELD}; echo done`), ...WATCH, '--watch-existing']);
  await app.begun();
  monitor.child.kill('SIGINT');
  expect((await monitor.done).status).toBe(130);
  app.letGo();
  await until(() => servicesOf(host.root)).toEqual([]);
  expect(await runsOf(host)).toMatchObject([{ state: 'interrupted' }, { state: 'queued' }]);
  await app.cli(['runs', 'retry', '2']);
  await until(async () => (await runsOf(host))[1].answer).toBe('done');
});

test("an agent's trigger starts the service, also from another MCP client", async () => {
  const host = makeHost();
  const { cwd } = projectOf(host);
  const client = new Client({ name: 'test', version: '1' });
  const args = [CLI, '--runtime', 'local', '-w', cwd, 'mcp', 'scheduler'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: host.env, cwd }));
  onTestFinished(() => client.close());
  const input = { title: 'Job', description: '', prompt_text: 'go', schedule_mode: 'daily', schedule_time: '03:00' };
  const made = JSON.stringify(await client.callTool({ name: 'create_trigger', arguments: input }));
  expect([made.includes('next_fire'), made.includes('No scheduler')], made).toEqual([true, false]);
  expect(servicesOf(host.root)).toHaveLength(1);
});

test('stops a service that does not answer, and tells the manager of an installed one', async () => {
  const host = makeHost();
  host.write({ 'home/.config/systemd/user/codex-devpod.service': '' });
  host.write({ 'bin/systemctl': '#!/bin/sh\necho "$*" >>"$HOME/calls"\n', 'bin/loginctl': '#!/bin/sh\n' }, 0o755);
  const gateway = await startGateway(host, script(host, 'true'), { cwd: projectOf(host).cwd });
  const [service] = servicesOf(host.root);
  process.kill(service.pid, 'SIGSTOP');
  const [status, stop] = await Promise.all([statusOf(host), host.cli(['service', 'stop'])]);
  expect([status.state === 'running', stop.status, isRunning(service)]).toEqual([false, 0, false]);
  expect((await gateway.done).stderr).toContain('The service was stopped.');
  if (process.platform === 'linux')
    expect(readFileSync(`${host.home}/calls`, 'utf8')).toBe('--user stop codex-devpod.service\n');
});

test('an update lets a run finish and hands the triggers on, and uninstall ends the service', async () => {
  const user = makeUser();
  const app = projectOf(user);
  const cli = (...args) => user.run(user.launcher, args, { cwd: app.cwd });
  // The service does not get NODE_PATH, so its copy finds its libraries above its folder.
  symlinkSync(`${ROOT}/node_modules`, `${user.root}/node_modules`);
  await user.installFrom(user.write({ 'first.tgz': packCopy(user, '1.0.0') }));
  app.hold();
  await cli(...script(user, `${HELD}; echo done`), ...DAILY, '--fire-on-reload', 'go');
  await app.begun();
  await user.installFrom(user.write({ 'second.tgz': packCopy(user, '2.0.0') }));
  const { store } = openQueue(user);
  await until(() => liveSchedulers(store)).toMatchObject([{ version: '2.0.0' }]);
  app.letGo();
  await until(() => servicesOf(user.root)).toMatchObject([{ version: '2.0.0' }]);

  app.hold();
  const byHand = cli('trigger', 'run', 'Job');
  await app.begun();
  expect((await cli('uninstall', '--yes')).status).toBe(0);
  expect([(await byHand).status, servicesOf(user.root)]).toEqual([1, []]);
  expect(await runsOf(user)).toMatchObject([{ state: 'succeeded' }, { endedAt: expect.any(String) }]);
});

test('the log never grows past two files of 1 MiB', () => {
  const host = makeHost();
  host.enter();
  const file = host.write({ [`${stateOf(host)}/service-v1/log`]: '' });
  const { warn } = logUser();
  for (let count = 0; count < 300; count++) warn(`\x1b[2J${'x'.repeat(20_000)}`);
  for (const one of [file, `${file}.1`]) expect(statSync(one).size).toBeLessThanOrEqual(2 ** 20);
  expect(readFileSync(file, 'utf8')).not.toContain('\x1b');
});
