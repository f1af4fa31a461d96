import { expect, it, onTestFinished } from 'vitest';
import { withEngineOf, withVariablesOf } from '../../lib/runs/variables.ts';
import { CLIENTS } from '../../lib/session/clients.ts';
import { launchOf } from '../../lib/session/launch.ts';
import { SessionPool } from '../../lib/session/pool/pool.ts';
import { RunBridges } from '../../lib/session/run-bridges.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { keepOpenWhile } from '../../lib/system/keep-open.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture } from '../support/turns.ts';

/** Real sessions on the host. One whose fixture does not repeat is not reusable. */
async function makeBridges({ repeat }) {
  const host = makeHost();
  host.enter();
  const [, file] = fixture(host, [{ say: 'Hello' }], { repeat });
  const launch = await launchOf({ settings: { runtime: 'local', workspace: host.root, fixture: file } });
  const sessions = new SessionPool(60_000);
  const opened = [];
  sessions.on('opened', (pooled) => opened.push(pooled));
  const acquire = (given, lease) => sessions.acquire(given, CLIENTS.runs, lease);
  const bridges = new RunBridges({ sessions, isRetired: false }, acquire, 20);
  onTestFinished(() => bridges.close());
  return { launch, sessions, bridges, opened, use: (work = () => {}) => bridges.use(launch, async () => work()) };
}

it('shares one session among runs, leaves it to the pool between them, and reopens it for no health check', async () => {
  const { launch, sessions, bridges, opened, use } = await makeBridges({ repeat: true });
  bridges.hold(launch);
  await Promise.all([use(), use(), use()]);
  await expect.poll(() => opened[0].isBusy, PATIENCE).toBe(false);
  await use();
  expect(opened).toHaveLength(1);

  await expect.poll(() => sessions.releaseIdle().then(() => sessions.sessions.size), PATIENCE).toBe(0);
  await bridges.check(launch, async () => {});
  expect(opened).toHaveLength(1);
  await use();
  await bridges.close();
  expect(opened.map(({ closing }) => closing.aborted)).toEqual([true, true]);
});

it('closes an idle session only once its work between turns has ended', async () => {
  const { opened, use } = await makeBridges({ repeat: false });
  const state = { isBusy: true, looks: 0 };
  await use(() => keepOpenWhile(opened[0].cleanup, () => ++state.looks > 0 && state.isBusy));
  await expect.poll(() => state.looks, PATIENCE).toBeGreaterThan(2);
  expect(opened[0].closing.aborted).toBe(false);
  state.isBusy = false;
  await expect.poll(() => opened[0].closing.aborted, PATIENCE).toBe(true);
});

it("stores no secret with a launch, and gives its runs the launch's engine", async () => {
  const host = makeHost();
  const as = (env, work) => actFor({ ...caller(), env: { HOME: host.home, ...env } }, work);
  const asker = { PATH: '/bin', DOCKER_CONTEXT: 'work', DOCKER_PASSWORD: 'canary', CONTAINER_HOST: 'ssh://u:canary@h' };
  const launch = await as(asker, () => launchOf({ settings: { runtime: 'local', workspace: host.root } }));
  expect(JSON.stringify(launch)).not.toContain('canary');

  const runner = { PATH: '/other', DOCKER_HOST: 'unix:///other', CONTAINER_HOST: 'own', HTTP_PROXY: 'other' };
  const envOf = (choose, given) => as(runner, () => choose(given, () => caller().env));
  const { DOCKER_HOST, ...rest } = runner;
  expect(envOf(withEngineOf, launch)).toEqual({ ...rest, HOME: host.home, DOCKER_CONTEXT: 'work' });
  expect(envOf(withVariablesOf, launch)).toEqual({ PATH: '/bin', HOME: host.home, DOCKER_CONTEXT: 'work' });
  for (const choose of [withEngineOf, withVariablesOf])
    expect(envOf(choose, { ...launch, variables: undefined })).toMatchObject({ DOCKER_HOST });
});
