import { existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Triggers } from '../../lib/automation/triggers/triggers.ts';
import { answersKey, remember } from '../../lib/workspace/memory.ts';
import { selectWorkspace } from '../../lib/workspace/select.ts';
import { openQueue, runsOf } from '../support/automation.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

const call = (name, input, more) => ({ call: `mcp__codex_devpod__${name}`, arguments: input, ...more });

it('names an unknown pack', async () => {
  const { status, stderr } = await makeHost().cli([
    '--runtime',
    'local',
    '--tools',
    'Scheduler, shceduler',
    'exec',
    'go',
  ]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('no tool pack "shceduler"')]);
});

it("asks no approval in a read-only session, and keeps its token out of every process's arguments", async () => {
  const host = makeHost();
  const steps = [call('delete_trigger', { trigger_id: 'x' })];
  const args = ['--runtime', 'local', '--sandbox', 'read-only', '--tools', 'scheduler', ...fixture(host, steps)];
  const bridge = await startBridge(host, args);
  expect(await bridge.turn(await bridge.startThread())).toContain('This workspace has no trigger');
  const { stdout } = await host.run('ps', ['-A', '-ww', '-o', 'args']);
  const ours = stdout.split('\n').filter((line) => line.includes(host.root));
  expect(ours.join()).toContain('app-server');
  expect(ours.join()).not.toMatch(/Bearer|codex_devpod/);
  bridge.child.kill();
  await bridge.done;
});

describeWithDocker('the scheduler pack', () => {
  it('is off by default, and loads nothing heavy until it is called', async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const spy = `process.on('exit', () => require('fs').appendFileSync('${host.root}/loaded', Object.keys(require.cache).join()))`;
    const env = { NODE_OPTIONS: `--require ${host.write({ 'spy.cjs': spy })}` };
    await turn(host, args, [call('list_triggers', {}, { status: 'any', reject: 'count' })], { env });
    await turn(host, [...args, '--tools', 'scheduler'], [{ say: 'done' }], { env });
    const loaded = readFileSync(`${host.root}/loaded`, 'utf8');
    expect(loaded).toContain('node_modules/zod');
    expect(loaded).not.toMatch(/better-sqlite3|modelcontextprotocol|croner/);
    expect(existsSync(`${host.home}/.local/state/codex-devpod/automation.sqlite`)).toBe(false);
  });

  it('gives a trigger the sandbox that was remembered, not the one that was configured', async () => {
    const host = makeHost();
    host.enter();
    const { container, select } = await containerWorkspace();
    const { key } = await selectWorkspace({ workspace: `docker:${container}`, runtime: 'auto' });
    // Docker's default profile keeps Codex's sandbox from starting, so the answer applies.
    remember(answersKey(key), { sandboxFallback: 'read-only' });
    const input = { title: 'a', description: '', prompt_text: 'b', schedule_mode: 'daily', schedule_time: '03:00' };
    await turn(host, [...select, '--tools', 'scheduler'], [call('create_trigger', input)]);
    expect(new Triggers(openQueue(host)).list(key)).toMatchObject([{ launch: { settings: { sandbox: 'read-only' } } }]);
  });

  it('lets an agent make a trigger that fires in its container, and that run delete it', async () => {
    const host = makeHost();
    const { args, sh } = await containerWorkspace();
    const input = {
      ...{ title: 'Follow up', description: 'A test', prompt_text: 'Go on with {{trigger_title}}' },
      ...{ schedule_mode: 'interval', interval_minutes: 60, tags: ['fire_on_reload'] },
    };
    const script = fixture(host, [call('create_trigger', input)]);
    const made = await host.cli([...args, ...script, '--tools', 'scheduler', 'exec', 'go']);
    expect(made.status, made.stderr).toBe(0);
    const { id } = JSON.parse(JSON.parse(made.stdout).content[0].text).trigger;

    const steps = [
      { run: 'echo fired >proof' },
      call('delete_trigger', { trigger_id: id }, { expect: 'deleted' }),
      { say: 'Done', expect: 'Go on with Follow up' },
    ];
    host.write({ [script[1]]: { version: 1, steps } });
    const service = host.startCli(['service', 'run']);
    await expect.poll(() => service.output.stderr, PATIENCE).toMatch(/Run 1 /);
    service.child.kill();
    await service.done;
    const runs = await runsOf(host);
    expect(runs).toMatchObject([{ state: 'succeeded', source: `trigger:${id}` }]);
    expect(sh('cat proof')).toBe('fired');

    expect((await host.cli(['tools', 'log'])).stdout).toMatch(/delete_trigger .*Follow up +done\n.*create_trigger /);
    const log = JSON.parse((await host.cli(['tools', 'log', '--json'])).stdout);
    expect(log[1]).toMatchObject({ input, conversationId: /thread id: (\S+)/.exec(made.stderr)[1] });
    // Codex keeps no token of ours in its conversations or logs.
    expect(await host.run('grep', ['-rlaE', 'Bearer [0-9a-f]{64}', host.home])).toMatchObject({
      status: 1,
      stdout: '',
    });
  });
});
