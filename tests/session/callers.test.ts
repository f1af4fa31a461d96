import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { TurnClient } from '../../lib/bridge/turn-client.ts';
import { CLIENTS } from '../../lib/session/clients.ts';
import { openSession } from '../../lib/session/session.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { NOBODY } from '../../lib/system/user.ts';
import { describeWithDocker, IMAGES, startContainer } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';

/** Opens a session for a caller with a home, folder, secret and user of its own, and runs one turn there. */
async function workFor(name, settings) {
  const host = makeHost({ SECRET: `made-up-${name}`, [`ONLY_${name}`]: 'set' });
  const steps = [
    { run: 'echo "$SECRET ${ONLY_a-unset} ${ONLY_b-unset} ${ONLY_process-unset} $PWD"' },
    { say: '{{output}}' },
  ];
  const fixture = host.write({ 'script.json': { version: 1, steps } });
  mkdirSync(`${host.root}/project`);
  const told = [];
  const user = { ...NOBODY, announce: (message) => told.push(message) };
  const cleanup = new Cleanup();
  const asCaller = (work) => actFor({ ...caller(), env: host.env, cwd: () => host.root, stdio: {}, user }, work);
  onTestFinished(() => asCaller(() => cleanup.run()));
  const answer = await asCaller(async () => {
    const spec = { settings: { fixture, sandbox: 'danger-full-access', forward: ['env:SECRET'], ...settings } };
    const { bridge, hostCodex } = await openSession(spec, CLIENTS.exec, cleanup);
    const client = await TurnClient.connect(bridge, hostCodex.version);
    cleanup.add(() => client.close());
    const result = await client.run({
      threadId: await client.open(),
      prompt: 'go',
      signal: new AbortController().signal,
    });
    await cleanup.run();
    return result.answer;
  });
  return { host, answer, told };
}

/** Two callers work at once, in a process whose own environment would mislead both. */
async function expectApart(settingsOf, expectedOf) {
  const own = makeHost({ SECRET: 'made-up-process', ONLY_process: 'set' });
  own.enter();
  const results = await Promise.all(['a', 'b'].map((name) => workFor(name, settingsOf(name))));
  for (const [index, { host, answer, told }] of results.entries()) {
    expect(answer).toContain(expectedOf(index, host));
    expect(told).toEqual([expect.stringContaining('SECRET')]);
    expect(readdirSync(`${host.home}/.local/state/codex-devpod/workspaces`)).toHaveLength(1);
    expect(existsSync(`${host.home}/.local/state/codex-devpod/conversations-v1`)).toBe(true);
  }
  expect(readdirSync(own.home, { recursive: true })).toEqual(['.codex']);
}

it('gives each caller its own variables, folder, state and messages on the host', () =>
  expectApart(
    () => ({ runtime: 'local', workspace: 'project' }),
    (index, { root }) => `${['made-up-a set unset', 'made-up-b unset set'][index]} unset ${root}/project`,
  ));

describeWithDocker('in one container', () => {
  it('gives each caller only what it forwards', () => {
    const workspace = `docker:${startContainer(IMAGES.debian)}`;
    return expectApart(
      () => ({ workspace }),
      (index) => `made-up-${'ab'[index]} unset unset unset`,
    );
  });
});
