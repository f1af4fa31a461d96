import fc from 'fast-check';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { listRuns } from '../../lib/runs/history.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { openQueue } from '../support/automation.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { devcontainerProject, fixture, FULL_ACCESS } from '../support/turns.ts';

const FILES = 1000;
const TRIGGERS = 50;
const KILLS = 10;
const LONG = { timeout: 200_000, interval: 50 };

describeWithDocker('a service that is killed at random moments', () => {
  it('loses none of 1,000 file events and 50 triggers, and records none twice', { timeout: 500_000 }, async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host, { forwardPorts: [3000] });
    host.write({ [`${folder}/inbox/MONITOR.md`]: 'Look at {{filename}}' });
    const succeed = async (...args) => {
      const { status, stderr } = await host.cli(args, { cwd: folder });
      expect(status, stderr).toBe(0);
    };
    const settings = [...FULL_ACCESS, ...fixture(host, [{ say: 'seen' }], { repeat: true })];
    await succeed(
      'monitor',
      ...settings,
      '--save',
      '--watch-path',
      'inbox',
      '--watch-debounce',
      '0.05',
      '--watch-batch',
      '25',
      '--watch-max-runs',
      '10000',
      '--retries',
      '10',
    );
    await succeed('trigger', 'add', ...settings, '--every', '2s', '--retries', '10', 'tick');

    const queue = openQueue(host);
    const triggers = new Triggers(queue);
    const [ticking] = triggers.list();
    const runs = () => listRuns(queue.store, { limit: 10_000 }).reverse();
    const onceIds = [];
    let written = 0;
    /** One round's share of the work. The files arrive over time, so that kills fall among them. */
    async function supply(round) {
      while (onceIds.length < ((TRIGGERS - 1) * round) / KILLS) {
        const schedule = { mode: 'once', at: new Date(Date.now() + 2000 + (onceIds.length % 5) * 200).toISOString() };
        onceIds.push(
          triggers.create({
            title: `once ${onceIds.length}`,
            prompt: 'go',
            schedule,
            launch: ticking.launch,
            creator: 'user',
            retries: 10,
          }).id,
        );
      }
      while (written < (FILES * round) / KILLS) {
        host.write({ [`${folder}/inbox/${written % 7}/file-${written++}.txt`]: 'x' });
        if (written % 10 === 0) await sleep(100);
      }
    }

    const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1500 })), { seed: 5, numRuns: KILLS });
    for (const [index, delayMs] of delays.entries()) {
      const startedAt = Date.now();
      const service = host.startCli(['service', 'run']);
      const supplied = supply(index + 1);
      // However slow the machine, every other kill falls among turns and not in the start.
      const isWorking = () =>
        listRuns(queue.store, { state: 'running', limit: 9 }).some((run) => run.startedAt > startedAt);
      if (index % 2 === 1) await expect.poll(isWorking, { ...LONG, interval: 5 }).toBe(true);
      await sleep(index % 4 === 1 ? 0 : delayMs);
      service.child.kill('SIGKILL');
      await Promise.all([service.done, supplied]);
    }

    const last = host.startCli(['service', 'run']);
    const firsts = (cause) => runs().filter((run) => run.cause === cause && run.retryOf === undefined);
    const reported = () =>
      firsts('file').flatMap(({ prompt }) => prompt.match(/(?<=^\{"action".*file-)\d+/gm).map(Number));
    const fired = () =>
      firsts('trigger')
        .map(({ source }) => source.replace('trigger:', ''))
        .filter((id) => id !== ticking.id);
    await expect
      .poll(() => reported().length >= FILES && fired().length >= onceIds.length, { ...LONG, interval: 500 })
      .toBe(true);
    await succeed('trigger', 'disable', 'tick');
    await expect.poll(() => runs().filter(({ endedAt }) => !endedAt), { ...LONG, interval: 500 }).toEqual([]);
    last.child.kill();
    expect((await last.done).stderr).not.toContain('leads to port');

    expect(reported().sort((a, b) => a - b)).toEqual(Array.from({ length: FILES }, (_, index) => index));
    expect(fired().sort()).toEqual(onceIds.sort());
    const slots = firsts('trigger')
      .filter(({ source }) => source.endsWith(ticking.id))
      .map(({ uniqueKey }) => Date.parse(uniqueKey.split('@')[1]));
    expect(slots.toSorted((a, b) => a - b)).toEqual(slots.map((_, index) => ticking.nextDueAt + index * 2000));

    const all = runs();
    const interrupted = all.filter(({ state }) => state === 'interrupted').map(({ id }) => id);
    expect(interrupted.length).toBeGreaterThan(0);
    expect(all.flatMap(({ retryOf }) => retryOf ?? []).sort()).toEqual(interrupted.sort());
    const work = all.filter(({ source, state }) => !source.endsWith(ticking.id) && state !== 'interrupted');
    expect(work.filter(({ answer }) => answer !== 'seen')).toEqual([]);
    console.info(`${all.length} runs, of which ${interrupted.length} were interrupted and repeated`);
  });
});
