import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { overEachLink, workspaceOnBadLink } from '../support/bad-link.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { endServices, servicesOf } from '../support/service.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, turn } from '../support/turns.ts';

const SECRET = 'made-up-walrus';
const LOCAL = ['--runtime=local', '--sandbox=danger-full-access'];

function recordsOf(host) {
  const folder = `${host.home}/.local/state/codex-devpod/exec-servers-v1`;
  return readdirSync(folder).map((name) => `${folder}/${name}`);
}

/** Starts a command that has a forwarded secret, and that runs until it is ended. */
async function startWork({ host, args, processes }, seconds, more = []) {
  const words = [...args, ...more, '--forward', 'env:WALRUS', ...fixture(host, [{ run: `sleep ${seconds}; true` }])];
  const cli = host.startCli([...words, 'exec', 'go'], { env: { WALRUS: SECRET } });
  const isRunning = async () => (await processes()).some((row) => row.endsWith(` sleep ${seconds}`));
  await expect.poll(isRunning, PATIENCE).toBe(true);
  return { ...cli, isRunning };
}

describeWithDocker('an exec-server across a network', () => {
  it("is ended by the next service once its own was killed, unless it is a live process's or another machine's", async () => {
    const setting = await workspaceOnBadLink('ssh');
    const { host } = setting;
    const foreign = await startWork(setting, 501, ['--no-service']);
    const [record] = recordsOf(host);
    expect(readFileSync(record, 'utf8')).not.toContain(SECRET);
    writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, 'utf8')), machine: 'another' }));
    foreign.child.kill('SIGKILL');
    const [live, killed] = await Promise.all([startWork(setting, 502, ['--no-service']), startWork(setting, 503)]);
    process.kill(servicesOf(host.root)[0].pid, 'SIGKILL');
    await killed.done;
    expect(await killed.isRunning()).toBe(true);

    await turn(host, LOCAL, [{ say: 'elsewhere' }]);
    await expect.poll(killed.isRunning, PATIENCE).toBe(false);
    await expect.poll(() => recordsOf(host), PATIENCE).toHaveLength(2);
    expect([await foreign.isRunning(), await live.isRunning()]).toEqual([true, true]);
  });

  it('is ended when the network is back, if its command gave up behind a silent link', async () => {
    const setting = await workspaceOnBadLink('ssh');
    const { host, link, sh } = setting;
    const work = await startWork(setting, 501);
    link.silence();
    work.child.kill('SIGTERM');
    await expect.poll(() => readFileSync(recordsOf(host)[0], 'utf8'), PATIENCE).toContain('strayedAt');
    link.cut();
    link.restore();
    await expect.poll(work.isRunning, PATIENCE).toBe(false);
    await expect.poll(() => sh('ls ~/.cache/codex-devpod.*/sessions'), PATIENCE).toBe('');
    expect(recordsOf(host)).toEqual([]);
  });

  it('outlives a service that is stopped during an outage, which says so, until the next session', async () => {
    const setting = await workspaceOnBadLink('ssh');
    const { host, link, args } = setting;
    const work = await startWork(setting, 501);
    link.cut();
    await expect.poll(() => work.output.stderr, PATIENCE).toContain('is down');
    await endServices(host.root);
    expect((await work.done).stderr).toContain('commands may go on there');
    link.restore();
    await turn(host, [...args, '--no-service'], [{ say: 'back' }]);
    await expect.poll(work.isRunning, PATIENCE).toBe(false);
  });
});

describeWithDocker('a session that is only being kept warm', () => {
  it('closes without a word when its link or its container goes, and the service exits', () =>
    overEachLink(async ({ kind, host, args, link, container }) => {
      const { status } = await host.cli([...args, ...fixture(host, [{ say: 'hi' }], { repeat: true }), 'exec', 'go']);
      expect([status, recordsOf(host).length]).toEqual([0, 1]);
      if (kind === 'ssh') link.cut();
      else docker('kill', container);
      await expect.poll(() => servicesOf(host.root), PATIENCE).toEqual([]);
      expect(readFileSync(`${host.home}/.local/state/codex-devpod/service-v1/log`, 'utf8')).toBe('');
    }));
});
