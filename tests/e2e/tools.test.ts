import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { selectWorkspace } from '../../lib/runtimes/select.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { answersKey, remember } from '../../lib/workspace/memory.ts';
import { openQueue, runsOf } from '../support/automation.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { makeHost, ROOT } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const call = (name, input, more) => ({ call: `mcp__codex_devpod__${name}`, arguments: input, ...more });

const KEY = 'xoxb-made-up-key-of-slack';
const send = (text, more) => call('slack_send_message', { channel: 'C012AB3CD', text }, more);

/** A host that has Slack's key, for a Slack that repeats the key in its answers. */
async function hostWithSlack() {
  const host = makeHost();
  const { url, requests } = await serveStandIn(({ headers }) => ({
    json: { ok: true, ts: '1712345678.123456', channel: headers.authorization },
  }));
  await host.cli(['tools', 'auth', 'slack'], { input: `SLACK_BOT_TOKEN=${KEY}\nSLACK_API_URL=${url}` });
  const sent = () => requests.map(({ body }) => new URLSearchParams(body.toString()).get('text'));
  return { host, requests, sent };
}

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

it('asks in the TUI before each send, even with full access and no approvals', async () => {
  const { host, sent } = await hostWithSlack();
  const cwd = `${host.root}/project`;
  mkdirSync(cwd);
  const steps = [
    send('First', { expect: '1712345678' }),
    send('Second', { expect: 'declined' }),
    { say: 'Both asked' },
  ];
  const file = host.write({ 'servers.json': { mcpServers: {} } });
  const options = ['--tools', 'slack', '--allow-tool', 'slack_send_image', '--mcp-config', file];
  const terminal = openTerminal(host, { cwd });
  terminal.start('--runtime', 'local', ...FULL_ACCESS, ...options, ...fixture(host, steps), '--', '-a', 'never', 'go');
  await terminal.waitFor(/Allow slack_send_message\?[^]*text: First[^]*1\. /);
  expect(sent()).toEqual([]);
  terminal.press('Enter');
  await terminal.waitFor(/text: Second[^]*1\. /);
  terminal.press('Down', 'Enter');
  await terminal.waitFor('Both asked');
  expect([await terminal.quit(), sent()]).toEqual([0, ['First']]);
  expect(terminal.screen()).toContain('--allow-tool slack_send_image resume');
});

describeWithDocker('in a container', () => {
  it("Codex uses a file tool and a service, and the service's key is nowhere but in its store", async () => {
    const { host, requests, sent } = await hostWithSlack();
    const { args, container, sh } = await containerWorkspace();
    const steps = [
      call('file_write', { file_path: 'notes/a.txt', content: 'from the tool' }),
      send('Allowed', { expect: '[hidden]', reject: KEY }),
      call('slack_upload_file', { channel: 'C012AB3CD', file_path: 'notes/a.txt' }, { expect: 'needs approval' }),
      { run: 'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >processes; cp -r /tmp tmp-then', status: 'any' },
    ];
    const options = ['--tools', 'files,slack', '--allow-tool', 'slack_send_message'];
    const { stdout, stderr } = await turn(host, [...args, ...options], steps, { env: { SLACK_BOT_TOKEN: KEY } });
    expect([sent(), requests[0].headers.authorization]).toEqual([['Allowed'], `Bearer ${KEY}`]);
    expect(stderr).toContain('add --allow-tool slack_upload_file');
    expect(stdout + stderr + docker('inspect', container)).not.toContain(KEY);

    expect(sh('cat notes/a.txt')).toBe('from the tool');
    // Whatever has come into the container since it was made from its image.
    const changed = docker('diff', container).match(/(?<=^[AC] ).*/gm);
    const script = 'text=$1; shift; for file; do if [ -f "$file" ]; then grep -laF "$text" "$file"; fi; done; :';
    const holding = (text) => docker('exec', '--user', 'root', container, 'sh', '-c', script, 'sh', text, ...changed);
    expect([holding(KEY), holding('exec-server')]).toEqual(['', expect.stringContaining('/processes')]);
    const onHost = async (text) => (await host.run('grep', ['-rlaF', text, host.home])).stdout;
    expect(await onHost(KEY)).toBe(`${host.home}/.local/state/codex-devpod/tool-credentials.json\n`);
    expect(await onHost('[hidden]')).toContain('/.codex/sessions/');
    expect((await host.cli(['tools', 'log'])).stdout).toMatch(/slack_upload_file .*not done.*\n.*slack_send.* done\n/);
  });

  it("a Python script and a server of --mcp-config run on the host, with the host's variables", async () => {
    const host = makeHost({ MY_KEY: 'from-the-host' });
    host.write({ 'home/.config/codex-devpod/mcp/sums.py': readFileSync(`${ROOT}/tests/support/mcp-server.py`) });
    const probe = { command: 'node', args: [`${ROOT}/tests/support/mcp-server.js`], env: { KEY: '${MY_KEY}' } };
    const file = host.write({ 'mine/servers.json': { mcpServers: { probe } } });
    const { args } = await containerWorkspace();
    await turn(
      host,
      [...args, '--mcp-config', file],
      [
        { call: 'mcp__sums__add', arguments: { a: 20, b: 22 }, expect: `42 in ${host.home}/.config/codex-devpod/mcp` },
        { call: 'mcp__probe__where', expect: [`${host.root}/mine`, 'from-the-host'] },
      ],
    );
  });
});

describeWithDocker('the scheduler pack', () => {
  it('is off by default, and loads nothing heavy until it is called', async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const spy = `process.on('exit', () => require('fs').appendFileSync('${host.root}/loaded', Object.keys(require.cache).join()))`;
    const env = { NODE_OPTIONS: `--require ${host.write({ 'spy.cjs': spy })}`, CI: 'true' };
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
    const made = await host.cli([...args, ...script, '--tools', 'scheduler', '--no-service', 'exec', 'go']);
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
    let found = '';
    const search = async () => {
      const { status, stdout } = await host.run('grep', ['-rlaE', 'Bearer [0-9a-f]{64}', host.home]);
      found += stdout;
      return status;
    };
    // A file that Codex removes as it ends makes grep fail, so the search is repeated until one is whole.
    await expect.poll(search, PATIENCE).toBeLessThan(2);
    expect(found).toBe('');
  });
});
