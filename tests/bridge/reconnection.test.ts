import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  afterFailure,
  afterQuietTime,
  beginOutage,
  graceSecondsOf,
  nextAttempt,
  shouldGiveUp,
} from '../../lib/bridge/remote/outage.ts';
import { Remote } from '../../lib/bridge/remote/remote.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { CLIENTS } from '../../lib/session/clients.ts';
import { assumesYes, canAsk, withUser } from '../../lib/system/dialog.ts';
import { Failure } from '../../lib/system/errors.ts';
import { REMOTE_ACCOUNT } from '../../lib/workspace/abilities.ts';
import { CODEX, makeHost } from '../support/host.ts';

const PATIENTLY = { timeout: 60_000, interval: 20 };
const failure = (code) => new Failure(code, `It is ${code}.`, { fix: '' });

describe('the policy', () => {
  function attempts(code, count) {
    let outage = beginOutage(0);
    return Array.from({ length: count }, () => {
      const attempt = nextAttempt(outage, Infinity);
      outage = afterFailure(outage, failure(code), true);
      return attempt;
    });
  }

  it('tries at once, and then waits longer, up to 3 s', () => {
    const all = attempts('timeout', 2000);
    expect(all.slice(0, 7).map(({ waitMs }) => waitMs)).toEqual([0, 100, 200, 400, 800, 1600, 3000]);
    expect(all.at(-1)).toEqual({ waitMs: 3000, limitMs: 10_000 });
  });

  it('gives a slow link longer, up to 2 minutes', () => {
    const limits = attempts('slow-link', 20).map(({ limitMs }) => limitMs);
    expect([...limits.slice(0, 3), limits.at(-1)]).toEqual([10_000, 15_000, 22_500, 120_000]);
  });

  it('starts at most one exec-server a second', () => {
    expect([0, 400, 5000].map((sinceMs) => nextAttempt(beginOutage(0), sinceMs).waitMs)).toEqual([1000, 600, 0]);
  });

  it('tells of a stopped workspace in place of a link that is down, unless its exec-server was gone already', () => {
    const after = (hasServer) => afterQuietTime(afterFailure(beginOutage(0), failure('not-running'), hasServer)).phase;
    expect([after(true), after(false)]).toEqual(['stopped', 'down']);
  });

  it('gives up after its patience, which may be endless', () => {
    const outage = beginOutage(1000);
    expect([1500, 1501].map((now) => shouldGiveUp(outage, now, 500, 0))).toEqual([false, true]);
    expect(shouldGiveUp(outage, 1e12, Infinity, 0)).toBe(false);
  });

  it('outlasts ten minutes without a network, unless the workspace has stopped', () => {
    const givesUp = (outage, link) =>
      shouldGiveUp(outage, 630_000, CLIENTS.exec.patienceMs, graceSecondsOf({ abilities: REMOTE_ACCOUNT, link }));
    const [down, stopped] = ['timeout', 'not-running'].map((code) => afterFailure(beginOutage(0), failure(code), true));
    expect([givesUp(down, {}), givesUp(stopped, {}), givesUp(down, { isLocal: true })]).toEqual([false, true, true]);
  });
});

/** A Remote on the host, with the real scripts and exec-server, whose link the test can cut. */
async function openRemote({ patienceMs = Infinity } = {}) {
  const host = makeHost();
  host.enter();
  const network = { refusal: undefined, openings: [], loaders: [], deliver: (line, write) => write(line) };
  const link = {
    ...localLink(),
    async startLoader() {
      const loader = await localLink().startLoader();
      network.loaders.push(loader);
      // On the host a workspace does not wait for a lost link. This one is to wait, as a container does.
      const write = loader.stdin.write.bind(loader.stdin);
      loader.stdin.write = (line) => {
        loader.stdin.write = write;
        return network.deliver(line.replace('grace_seconds=0', 'grace_seconds=35'), write, loader);
      };
      return loader;
    },
  };
  const abilities = { ...REMOTE_ACCOUNT, isHost: true };
  const open = async ({ mayStart }) => {
    network.openings.push({ mayStart, canAsk: canAsk(), assumesYes: assumesYes() });
    if (network.refusal) throw network.refusal;
    return { abilities, link, directory: host.root, environment: {}, environmentProbe: 'none' };
  };
  const options = { target: { name: 'box', open }, hostCodex: { executable: CODEX }, guard: { afterCommand() {} } };
  const warn = vi.fn();
  const remote = await withUser({ warn, canAsk: () => true, assumesYes: true }, () =>
    Remote.open({ ...options, patienceMs }),
  );
  onTestFinished(() => remote.close());
  const cut = () => {
    for (const { stdin, stdout } of network.loaders.splice(0)) {
      stdin.end();
      stdout.push(null);
      stdout.destroy();
    }
  };
  const sh = async (script) => {
    let output = '';
    await remote.run({ argv: ['sh', '-c', script], onOutput: (chunk) => (output += chunk) });
    return output.trim();
  };
  return { host, remote, network, cut, sh, warnings: () => warn.mock.calls.flat() };
}

/** Keeps the workspace from hearing that the host has let a link go. Gives the function that closes it. */
function leaveOpen(loader) {
  const end = loader.stdin.end.bind(loader.stdin);
  loader.stop = loader.stdin.end = () => {};
  return end;
}

describe('a Remote', () => {
  it('holds a command through an outage, and tells the caller that opened it, asking nothing', async () => {
    const { host, remote, network, cut, sh, warnings } = await openRemote();
    const { server } = remote;
    const output = sh('echo run >>runs; echo before; until [ -e go ]; do sleep 0.05; done; cat runs');
    await sh('until [ -e runs ]; do sleep 0.05; done');
    network.refusal = failure('timeout');
    cut();
    host.write({ go: '' });
    await expect.poll(() => remote.outage, PATIENTLY).toBe('Reconnecting to box');
    network.refusal = undefined;
    expect(await output).toBe('before\nrun');
    await expect.poll(() => remote.outage, PATIENTLY).toBeUndefined();
    expect(remote.server).toBe(server);
    expect(warnings()).toEqual([expect.stringContaining('is down'), 'Reconnected to box. Nothing was lost.']);
    expect(network.openings.at(-1)).toEqual({ mayStart: false, canAsk: false, assumesYes: false });
  });

  it('loses no output on a busy machine, when old links stay open and attempts that it gave up arrive late', async () => {
    const { host, remote, network, sh } = await openRemote();
    const { server } = remote;
    const pausesMs = fc.sample(fc.constantFrom(0, 5, 30, 60), { seed: 3, numRuns: 100, unbiased: true });
    let late;
    network.deliver = (line, write, loader) => {
      if (!line.includes('attempt=')) return write(line);
      // Each shell function starts with a pause, as if its process had to wait for a core.
      const slowly = line.replaceAll('() {', `() { sleep ${(pausesMs.pop() ?? 0) / 1000};`);
      if (pausesMs.length % 3 === 0) {
        const end = leaveOpen(loader);
        late = () => end(slowly);
        return loader.stdout.destroy();
      }
      late?.();
      late = undefined;
      write(slowly);
    };
    const output = sh('n=0; until [ -e stop ]; do n=$((n + 1)); echo $n | tee -a printed; sleep 0.02; done');
    await sh('until [ -e printed ]; do sleep 0.05; done');
    for (let change = 0; change < 12; change++) {
      for (const loader of network.loaders.splice(0)) {
        leaveOpen(loader);
        loader.stdout.emit('end');
      }
      await expect.poll(() => server.isReachable, PATIENTLY).toBe(true);
    }
    host.write({ stop: '' });
    expect(await output).toBe(await sh('cat printed'));
    expect(remote.server).toBe(server);
  });

  it('replaces an exec-server that another caller has closed, still for the caller that opened it', async () => {
    const { remote, network, sh, warnings } = await openRemote();
    const changes = [];
    remote.onReconnect((isNewServer) => changes.push(isNewServer));
    await withUser({ canAsk: () => true }, () => remote.server.close());
    await expect.poll(() => changes, PATIENTLY).toEqual([true]);
    expect(await sh('echo again')).toBe('again');
    expect(warnings().at(-1)).toContain('have been lost');
    expect(network.openings.at(-1).canAsk).toBe(false);
  });

  it('that nothing needs is lost at once, with no attempt and no warning', async () => {
    const { remote, network, cut, sh, warnings } = await openRemote();
    await sh(`rm ${remote.server.folder}/wanted`);
    remote.isNeeded = () => false;
    cut();
    expect(await remote.lost).toMatchObject({ code: 'link-lost' });
    await remote.close();
    expect([network.openings.length, warnings()]).toEqual([1, []]);
  });

  it('fails the commands of a stopped workspace, and gives up when its patience ends', async () => {
    const { remote, network, cut, sh } = await openRemote({ patienceMs: 50 });
    const folder = remote.server.folder;
    // Without this file the workspace does not wait for us, and so the test leaves nothing running.
    await sh(`rm ${folder}/wanted`);
    network.refusal = failure('not-running');
    cut();
    await expect(sh('true')).rejects.toBe(network.refusal);
    expect(await remote.lost).toMatchObject({ code: 'link-lost', cause: network.refusal });
    expect(remote.outage).toBe('box is not running');
    await remote.close();
    await expect(remote.liveServer()).rejects.toBe(network.refusal);
  });
});
