import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { locateConversation } from '../../lib/session/resume.ts';
import { recallAll } from '../../lib/workspace/memory.ts';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { freePort } from '../support/forwarding.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { openTerminal } from '../support/terminal.ts';
import { devcontainerProject, FULL_ACCESS, turn } from '../support/turns.ts';

it('forwards the .env files of development, unless another mode is named', async () => {
  const host = makeHost();
  host.write({
    'app/.env': 'DATABASE=plain\nSHARED=yes',
    'app/.env.development': 'DATABASE=development',
    'app/.env.production': 'DATABASE=live',
    'app/.env.production.local': 'KEY=live',
  });
  const forward = (what) =>
    host.cli(['./app', '--runtime=local', '--forward', what, 'shell', '--', 'sh', '-c', 'echo $DATABASE,$SHARED,$KEY']);
  const usual = await forward('env-files');
  expect(usual.stdout).toBe('development,yes,\n');
  expect(usual.stderr).toContain('not in .env.production, .env.production.local');
  expect((await forward('env-files:production')).stdout).toBe('live,yes,live\n');
  expect(await forward('env-files:prod')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no .env.prod.'),
  });
});

it("names one workspace's damaged record, and goes on with the others", async () => {
  const host = makeHost({ DOCKER_HOST: 'unix:///var/tmp/codex-devpod-no-engine' });
  host.write({ 'first/file': '', 'second/file': '' });
  const talk = (folder) => turn(host, [folder, '--runtime=local', ...FULL_ACCESS], [{ say: 'hello' }]);
  await talk('./first');
  const records = path.join(host.home, '.local/state/codex-devpod/workspaces');
  const damaged = host.write({ [path.join(records, readdirSync(records)[0], 'workspace.json')]: '{"vers' });
  await talk('./second');

  const sessions = await host.cli(['sessions', '--json']);
  expect(JSON.parse(sessions.stdout).map(({ workspace }) => workspace)).toEqual(['second', null]);
  expect(sessions.stderr).toContain(`${damaged} is damaged`);
  expect((await host.cli(['sessions', '-w', './second'])).status).toBe(0);
  expect(await host.cli(['clean'])).toMatchObject({ status: 0, stdout: expect.stringContaining(damaged) });
});

it("does not resume a conversation with an earlier run's --git shared", async () => {
  const host = makeHost();
  const { id } = await turn(host, ['--runtime=local', '--git=shared', ...FULL_ACCESS], [{ say: 'hello' }]);
  host.enter();
  expect(recallAll().map(({ request }) => request.git)).toEqual(['shared']);
  expect(locateConversation(id, { settings: {} }).spec.request.git).toBeUndefined();
});

describeWithDocker('what the user allows', () => {
  it('lends a network for one run, unless it is to be remembered', async () => {
    const host = makeHost();
    const { folder, containers } = plainProject(host);
    const run = async (...options) => {
      const { stdout, stderr } = await host.cli([folder, ...options, 'shell', '--', 'ls', '/sys/class/net']);
      expect(stdout, stderr).toContain('lo');
      return { hasNetwork: stdout.includes('eth0'), isForOneRun: stderr.includes('for this run only') };
    };
    await run('--yes', '--image', IMAGES.busybox, '--network', 'none');
    expect(await run('--network', 'default')).toEqual({ hasNetwork: true, isForOneRun: true });
    expect(containers()).toEqual([]);
    expect(await run()).toEqual({ hasNetwork: false, isForOneRun: false });
    await run('--network', 'default', '--remember');
    expect(await run()).toEqual({ hasNetwork: true, isForOneRun: false });
  });

  it('asks about an added port and a variable, and remembers "no" until --ask-again', async () => {
    const host = makeHost({ TOKEN: 'made-up' });
    const [first, added] = [await freePort(), await freePort()];
    const config = { image: IMAGES.busybox, forwardPorts: [first] };
    const { folder } = await devcontainerProject(host, config);
    const args = [folder, 'shell', '--', 'sh', '-c', 'echo "got:$PASSED."'];
    expect((await host.cli(args)).stderr).toContain(`localhost:${first}`);

    const remoteEnv = { PASSED: '${localEnv:TOKEN}' };
    await devcontainerProject(host, { ...config, forwardPorts: [first, added], remoteEnv });
    const { stderr } = await host.cli(args);
    expect(stderr).toContain(`have gained ${added}`);
    expect(stderr).not.toContain(`localhost:${added}`);

    const terminal = openTerminal(host);
    const answerBoth = async (key) => {
      for (const question of ['Allow this, now', 'Forward what is new']) {
        await terminal.waitFor(question);
        terminal.press(key);
      }
    };
    terminal.start(...args);
    await answerBoth('n');
    await terminal.waitFor('got:.\n');
    await terminal.status();
    terminal.enter('echo cleared');
    await terminal.waitFor(/^cleared/);
    terminal.start(...args);
    await terminal.waitFor('got:.\n');
    expect(terminal.screen()).toMatch(new RegExp(`Not passing TOKEN.*--ask-again[^]*Not forwarding ${added}`));
    await terminal.status();

    terminal.start('--ask-again', ...args);
    await answerBoth('y');
    await terminal.waitFor('got:made-up.');
    expect(terminal.screen()).toContain(`localhost:${added}`);
  });
});
