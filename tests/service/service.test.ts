import fc from 'fast-check';
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchd } from '../../lib/service/launchd.ts';
import { unitOf } from '../../lib/service/systemd.ts';
import { birthOf } from '../../lib/system/liveness.ts';
import { liveSchedulers } from '../../lib/triggers/presence.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { LAUNCH, newRun, openQueue } from '../support/automation.ts';
import { CLI, makeHost, ROOT } from '../support/host.ts';

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
const statusOf = async (host) => JSON.parse((await host.cli(['service', 'status', '--json'])).stdout);
const read = (file) => readFileSync(file, 'utf8');

test('status follows the living service, and a second one takes over when the first is killed', async () => {
  const host = makeHost();
  const queue = openQueue(host);
  const schedule = { mode: 'once', at: '2099-01-01T00:00Z' };
  for (const enabled of [true, false, false])
    new Triggers(queue).create({ title: 'Job', prompt: 'go', schedule, launch: LAUNCH, creator: 'user', enabled });
  const launch = { ...LAUNCH, request: { runtime: 'local', workspace: `${host.root}/gone` } };
  const id = queue.add(newRun('waits', { cause: 'trigger', launch }));

  const first = host.startCli(['service', 'run']);
  await eventually(() => expect(queue.get(id).postponements).toBeGreaterThan(0));
  const second = host.startCli(['service', 'run']);
  await eventually(() => expect(second.output.stderr).toContain(`already, as process ${first.child.pid}`));
  expect(await statusOf(host)).toMatchObject({
    state: 'running',
    pid: first.child.pid,
    triggers: { enabled: 1, disabled: 2, nextDueAt: '2099-01-01T00:00:00.000Z' },
    runs: { running: 0, queued: 1, heldUp: 1 },
  });
  expect(liveSchedulers(queue.store, Date.now() + 600_000)).toMatchObject([{ isResponsive: false }]);

  first.child.kill('SIGKILL');
  await eventually(() => expect(liveSchedulers(queue.store)).toMatchObject([{ pid: second.child.pid }]));
  second.child.kill('SIGKILL');
  await second.done;
  expect(await host.cli(['service', 'status'])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^Service +stopped/),
  });
});

test("clears away a killed process's claims on conversations, and no living one's", async () => {
  const host = makeHost();
  const claim = (name, birth) =>
    host.write({ [`home/.local/state/codex-devpod/open-v1/${name}.json`]: { pid: process.pid, birth } });
  const [dead, living] = [claim('dead', 'an earlier boot'), claim('living', birthOf(process.pid))];
  host.startCli(['service', 'run']);
  await eventually(() => expect([existsSync(dead), existsSync(living)]).toEqual([false, true]));
});

test.runIf(process.platform === 'linux')('installs a user unit with no secret in it, and removes it', async () => {
  const host = makeHost({
    OPENAI_API_KEY: 'canary',
    HTTPS_PROXY: 'http://u:canary@proxy.invalid',
    DOCKER_HOST: 'ssh://me@engine.invalid',
  });
  const unit = `${host.home}/.config/systemd/user/codex-devpod.service`;
  const install = () => host.cli(['service', 'install', '--yes']);
  host.write({ 'bin/systemctl': '#!/bin/sh\necho "Failed to connect to bus" >&2; exit 1\n' }, 0o755);
  expect(await install()).toMatchObject({ status: 1, stderr: expect.stringContaining('Failed to connect to bus') });
  expect(existsSync(unit)).toBe(false);

  const logged = '#!/bin/sh\necho "$*" >>"$HOME/calls"\n';
  host.write({ 'bin/systemctl': logged, 'bin/loginctl': `${logged}[ "$1" != show-user ] || echo no\n` }, 0o755);
  const installing = install();
  await eventually(() =>
    expect(read(`${host.home}/calls`)).toContain(`--user enable ${unit}\n--user daemon-reload\n--user restart`),
  );
  const [program, ...args] = wordsOf(read(unit));
  expect(args.slice(3)).toEqual([CLI, 'service', 'run']);
  const service = host.startProgram(program, args);
  onTestFinished(() => (service.child.kill(), service.done));
  expect(await installing).toMatchObject({ status: 0, stderr: expect.stringContaining('Not keeping HTTPS_PROXY') });
  expect(read(unit)).toContain('Environment="DOCKER_HOST=ssh://me@engine.invalid"');
  expect(read(unit)).not.toContain('canary');
  expect(read(`${host.home}/calls`)).toContain('enable-linger');

  await host.cli(['service', 'uninstall']);
  expect(read(`${host.home}/calls`)).toContain('--user disable --now codex-devpod.service');
  expect(existsSync(unit)).toBe(false);
});

test.runIf(process.platform === 'linux')("an installed copy's unit names the launcher, not one version", async () => {
  const host = makeHost();
  const launcher = host.write(
    { 'home/.local/bin/codex-devpod': '', 'bin/systemctl': '#!/bin/sh\n[ "$2" != restart ]' },
    0o755,
  );
  host.write({ 'version/.source': 'somewhere' });
  cpSync(`${ROOT}/dist`, `${host.root}/version/dist`, { recursive: true });
  symlinkSync(`${ROOT}/node_modules`, `${host.root}/version/node_modules`);
  const { stderr } = await host.run(process.execPath, ['version/dist/codex-devpod.cjs', 'service', 'install']);
  expect(stderr).toContain('systemctl --user restart codex-devpod.service failed');
  const unit = read(`${host.home}/.config/systemd/user/codex-devpod.service`);
  expect(wordsOf(unit).slice(3)).toEqual([launcher, 'service', 'run']);
});

test("any path stays one word of the unit's command", () => {
  const word = fc.string({ unit: fc.constantFrom(...' %h$"\'\\;{}é#') });
  fc.assert(
    fc.property(
      fc.array(word),
      (command) => void expect(wordsOf(unitOf({ command, environment: {} })).slice(3)).toEqual(command),
    ),
    { seed: 5 },
  );
});

test('a launchd agent is loaded, replaced and removed', async () => {
  const host = makeHost();
  host.enter();
  const script = `#!/bin/sh
case "$1 $2" in
print*service) [ -e "$HOME/loaded" ] ;;
bootstrap*) [ -f "$3" ] && mkdir "$HOME/loaded" ;;
bootout*) rmdir "$HOME/loaded" ;;
esac`;
  host.write({ 'bin/launchctl': script }, 0o755);
  const agent = launchd();
  for (const program of ['/old', '/R&D <new>'])
    await agent.install({ command: [program], environment: { PATH: '/bin' } });
  expect(read(agent.file)).toContain('<string>/R&amp;D &lt;new&gt;</string>');
  await agent.uninstall();
  expect([existsSync(agent.file), existsSync(`${host.home}/loaded`)]).toEqual([false, false]);
});

/** Reads ExecStart as systemd.service(5) says. A lone % or $ would be expanded, so it is marked. */
function wordsOf(unit) {
  const words = /^ExecStart=(.*)$/m.exec(unit)[1].matchAll(/"((?:[^"\\]|\\.)*)"|(\S+)/g);
  return [...words].map(([, quoted, bare]) =>
    (quoted ?? bare).replaceAll(
      /\\(.)|%(%)|\$(\$)|[%$]/g,
      (_, escaped, percent, dollar) => escaped ?? percent ?? dollar ?? 'EXPANDED',
    ),
  );
}
