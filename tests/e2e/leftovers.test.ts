import { expect, it } from 'vitest';
import { overEachLink } from '../support/bad-link.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { startBridge } from '../support/protocol.ts';
import { servicesOf } from '../support/service.ts';
import { PATIENCE } from '../support/terminal.ts';
import { devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const WITHIN_45_S = { timeout: 45_000, interval: 500 };
const SESSIONS = 'ls ~/.cache/codex-devpod.*/sessions';
const servers = async (processes) => (await processes()).filter((row) => row.includes('exec-server --listen'));

describeWithDocker('what is left', () => {
  it("after each signal is only the other conversations' own, and then nothing", () =>
    overEachLink(async ({ host, args, sh, processes }) => {
      const bystander = await startBridge(host, [...args, ...fixture(host, [{ run: 'echo untouched' }])]);
      const threadId = await bystander.startThread();
      const onHost = [];
      // What a killed command without the service leaves is ended by the next one's session.
      const inCommand = ['SIGKILL', 'SIGTERM'].map((signal) => [signal, '--no-service']);
      const inService = ['SIGKILL', 'SIGHUP', 'SIGINT'].map((signal) => [signal, '--service']);
      for (const [signal, where] of [...inCommand, ...inService]) {
        const steps = [{ run: `sleep 500 & touch ${signal}${where}; sleep 501` }];
        const { child, done } = host.startCli([...args, where, ...fixture(host, steps), 'exec', 'go']);
        await expect.poll(() => sh('ls'), PATIENCE).toContain(signal + where);
        onHost.push(child.pid, ...childrenOf(child.pid));
        child.kill(signal);
        await done;
      }
      const left = async () => [
        ...stillRunning(onHost),
        ...(await processes()).filter((row) => /sleep 50[01]/.test(row)),
        ...(await servers(processes)).slice(1),
      ];
      await expect.poll(left, WITHIN_45_S).toEqual([]);

      expect(await bystander.turn(threadId)).toBe('untouched');
      bystander.child.kill();
      await expect.poll(processes, WITHIN_45_S).toEqual([]);
      expect(await sh(SESSIONS)).toBe('');
    }));

  it('after 20 reconnections is one exec-server, the first', () =>
    overEachLink(async ({ host, args, link, processes }) => {
      const steps = Array.from({ length: 20 }, () => [{ run: 'echo $PPID' }, { say: '{{output}}' }]).flat();
      const bridge = await startBridge(host, [...args, ...fixture(host, steps)]);
      const threadId = await bridge.startThread();
      const parents = new Set();
      for (let round = 0; round < 20; round++) {
        link.cut();
        link.restore();
        parents.add(await bridge.turn(threadId));
      }
      expect(parents.size).toBe(1);
      expect(await servers(processes)).toHaveLength(1);
      expect(childrenOf(servicesOf(host.root)[0].pid).length).toBeLessThan(20);
      bridge.child.kill();
      await expect.poll(processes, WITHIN_45_S).toEqual([]);
    }));

  it('after ten bridges at once in one container is nothing', () =>
    overEachLink(async ({ host, args, sh, processes }) => {
      const together = (index) => [
        { run: `touch ${index}; until [ $(ls | wc -l) = 10 ]; do sleep 0.5; done; echo ${index}` },
      ];
      const turns = await Promise.all(Array.from({ length: 10 }, (_, index) => turn(host, args, together(index))));
      expect(turns.map(({ answer }) => answer).join('')).toBe('0123456789');
      await expect.poll(processes, WITHIN_45_S).toEqual([]);
      expect(await sh(SESSIONS)).toBe('');
    }));
});

describeWithDocker('a devcontainer that is rebuilt', () => {
  it('carries on the same conversation, and nothing runs meanwhile', async () => {
    const host = makeHost();
    const { folder, container } = await devcontainerProject(host);
    const name = [{ run: 'uname -n', status: 'any' }, { say: '{{output}}' }];
    const bridge = await startBridge(host, [folder, ...FULL_ACCESS, ...fixture(host, [...name, ...name, ...name])]);
    const threadId = await bridge.startThread();
    expect(await bridge.turn(threadId)).toBe(container());

    docker('rm', '--force', container());
    await bridge.next('warning', ({ message }) => message.includes('is not running'));
    expect(await bridge.turn(threadId)).not.toMatch(/^\S+$/);
    expect(container()).toBe('');

    await turn(host, [folder, ...FULL_ACCESS], [{ say: 'rebuilt' }]);
    await bridge.next('warning', ({ message }) => message.includes('Reconnected'));
    expect(await bridge.turn(threadId)).toBe(container());
  });
});
