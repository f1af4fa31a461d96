import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { overEachLink, workspaceOnBadLink } from '../support/bad-link.ts';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { startBridge } from '../support/protocol.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture } from '../support/turns.ts';

const LONG = { timeout: 100_000, interval: 100 };
const numbers = (count) => Array.from({ length: count }, (_, index) => index + 1).join('\n');
const counting = (count) => ({
  run: `echo run >>runs; for i in $(seq ${count}); do echo $i; echo $i >next; mv next at; sleep 0.1; done`,
});

/** Starts a turn, and waits until its command is under way. */
async function startCounting({ host, args, sh }, steps) {
  const bridge = await startBridge(host, [...args, ...fixture(host, steps)]);
  const threadId = await bridge.startThread();
  await bridge.startTurn(threadId);
  await expect.poll(async () => Number(await sh('cat at 2>/dev/null; true')), PATIENCE).toBeGreaterThan(2);
  const warning = (text) => bridge.next('warning', ({ message }) => message.includes(text), LONG);
  return { bridge, threadId, warning };
}

describeWithDocker('a running command', () => {
  it('goes on through a cut of 20 s, runs once, and its output is whole', () =>
    overEachLink(async (setting) => {
      const { bridge, threadId, warning } = await startCounting(setting, [counting(230)]);
      setting.link.cut();
      await sleep(20_000);
      expect(Number(await setting.sh('cat at'))).toBeGreaterThan(30);
      setting.link.restore();
      expect(await bridge.answer(threadId, LONG)).toBe(numbers(230));
      expect(await setting.sh('cat runs')).toBe('run');
      await warning('is down');
      await warning('Nothing was lost');
    }));

  it("that ends while the link is silent for longer than Codex's own 30 s still has its result", () =>
    overEachLink(async (setting) => {
      const { bridge, threadId } = await startCounting(setting, [counting(30)]);
      setting.link.silence();
      await sleep(45_000);
      setting.link.restore();
      expect(await bridge.answer(threadId, LONG)).toBe(numbers(30));
      expect(await setting.sh('cat runs')).toBe('run');
    }));

  it('is reported lost once the workspace has stopped waiting, and the next turn works', () =>
    overEachLink(async (setting) => {
      const steps = [
        { ...counting(2000), status: 'any' },
        { say: 'first' },
        { run: 'cat runs' },
        { expect: 'first', say: '{{output}}' },
      ];
      const { bridge, threadId, warning } = await startCounting(setting, steps);
      setting.link.cut();
      if (setting.kind === 'ssh') {
        // Across a network the workspace outwaits a local engine's 35 s. Ending its timer stands for the other minutes.
        await sleep(37_000);
        expect((await setting.processes()).join('\n')).toMatch(/sleep 660$/m);
        expect(Number(await setting.sh('cat at'))).toBeGreaterThan(100);
        await setting.sh('kill $(cat ~/.cache/codex-devpod.*/sessions/*/grace)');
      }
      await expect.poll(setting.processes, { timeout: 60_000, interval: 1000 }).toEqual([]);
      setting.link.restore();
      await warning('have been lost');
      expect(await bridge.answer(threadId, LONG)).toBe('first');
      expect(await bridge.turn(threadId)).toBe('run');
    }));

  it('is lost with a restart of its container, and the next turn works', () =>
    overEachLink(async (setting) => {
      const steps = [{ ...counting(2000), status: 'any' }, { say: 'first' }, { run: 'cat runs' }];
      const { bridge, threadId, warning } = await startCounting(setting, steps);
      await setting.restart();
      await warning('have been lost');
      expect(await bridge.answer(threadId, LONG)).toBe('first');
      expect(await bridge.turn(threadId)).toBe('run');
    }));

  it('survives a cut in BusyBox, which the TUI tells its user about', async () => {
    const { host, args, link, sh } = await workspaceOnBadLink('docker', IMAGES.busybox);
    const terminal = openTerminal(host);
    terminal.start(
      ...args,
      ...fixture(host, [{ ...counting(30), expect: numbers(30) }, { say: 'all there' }]),
      '--',
      'go',
    );
    await expect.poll(() => sh('cat runs 2>/dev/null; true'), PATIENCE).toBe('run');
    link.cut();
    await terminal.waitFor('Reconnecting to');
    link.restore();
    await terminal.waitFor('all there');
  });
});
