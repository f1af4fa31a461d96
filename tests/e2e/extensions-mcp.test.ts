import { existsSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../lib/http/loopback.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { CODEX, makeHost, ROOT } from '../support/host.ts';
import { startPlainCodex } from '../support/plain-codex.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { startBridge } from '../support/protocol.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

const SERVER = `${ROOT}/tests/support/mcp-server.js`;
const server = (name, more = '', ...args) =>
  `[mcp_servers."${name}"]\ncommand = "node"\nargs = ${JSON.stringify([SERVER, ...args])}\n${more}\n`;
const reported = (output) => JSON.parse(JSON.parse(output).content[0].text);
const DONE = { say: 'done' };

describeWithDocker("the user's stdio MCP servers", () => {
  it('run on the host with the environment that plain Codex gives them, in the anchor or their own folder', async () => {
    const host = makeHost({ NAMED: 'made-up-named', OTHER: 'made-up-other', TZ: 'UTC' });
    const env = { NODE_EXTRA_CA_CERTS: host.write({ 'ca.pem': '' }) };
    host.write({
      'home/.codex/config.toml':
        server('docs', 'env = { GIVEN = "made-up-given" }\nenv_vars = ["NAMED"]\nrequired = true') +
        server('own', `cwd = "${host.home}"`),
    });
    const { args } = await containerWorkspace();
    const { answer, stderr } = await turn(
      host,
      args,
      [
        { run: 'env', reject: 'made-up' },
        { call: 'mcp__own__where', expect: `"${host.home}\\"` },
        { call: 'mcp__docs__where' },
      ],
      { env },
    );
    const bridged = reported(answer);
    expect(bridged.cwd).toMatch(/\/anchor$/);
    expect(stderr).not.toContain('stays on the host');

    const plain = await startPlainCodex(host, env);
    const threadId = (await plain.call('thread/start', { ephemeral: true })).thread.id;
    const { content } = await plain.call('mcpServer/tool/call', { threadId, server: 'docs', tool: 'where' });
    const withoutHelpers = ({ PATH, ...rest }) => ({ ...rest, PATH: PATH.slice(PATH.indexOf(host.bin)) });
    expect(withoutHelpers(bridged.env)).toEqual(withoutHelpers(JSON.parse(content[0].text).env));
    expect(bridged.env).toMatchObject({ GIVEN: 'made-up-given', NAMED: 'made-up-named' });
  });

  it('come from -c and a profile too, show in /mcp, and are there after a resume', async () => {
    const host = makeHost();
    host.write({
      'home/.codex/config.toml': server('with.dot', 'required = true'),
      'home/.codex/work.config.toml': server('profiled', 'required = true'),
    });
    const { args, directory } = await containerWorkspace();
    const option = `mcp_servers.optioned={required=true,command="node",args=["${SERVER}"]}`;
    const calls = ['with_dot', 'profiled', 'optioned'].map((name) => ({
      call: `mcp__${name}__where`,
      expect: 'anchor',
    }));
    const terminal = openTerminal(host);
    for (const [word, command] of [
      ['first', []],
      ['second', ['resume', '--last']],
    ]) {
      const steps = [...calls, { say: `${word} answer` }];
      terminal.start(...args, ...fixture(host, steps), ...command, '--', '-c', option, '--profile', 'work');
      await terminal.ready(directory);
      await terminal.say(`${word} question`);
      await terminal.waitFor(`${word} answer`);
      await terminal.say('/mcp');
      await terminal.waitFor(/optioned: connected \(6 tools\)[^]*profiled: connected[^]*with.dot: connected/);
      expect(await terminal.quit()).toBe(0);
    }
  });

  it("come from plugins too, with the user's tool filter", async () => {
    // Codex looks for plugin updates, which must get no further than this.
    const proxy = await serveOnLoopback({});
    onTestFinished(() => proxy.close());
    const host = makeHost({ HTTPS_PROXY: `http://${proxy.address}` });
    const plugins = [{ name: 'kit', source: { source: 'local', path: './kit' } }];
    host.write({
      'home/.codex/config.toml': `model_provider = "none"
        model_providers.none = { name = "None", base_url = "http://${proxy.address}" }
        [plugins."kit@market".mcp_servers.plugged]
        disabled_tools = ["hidden"]`,
      'market/.agents/plugins/marketplace.json': { name: 'market', plugins },
      'market/kit/.codex-plugin/plugin.json': { name: 'kit', version: '1.0.0', mcpServers: './.mcp.json' },
      'market/kit/.mcp.json': { mcpServers: { plugged: { command: 'node', args: [SERVER], cwd: '.' } } },
    });
    await host.run(CODEX, ['plugin', 'marketplace', 'add', `${host.root}/market`]);
    await host.run(CODEX, ['plugin', 'add', 'kit@market']);
    const bridge = await startBridge(host, (await containerWorkspace()).args);
    const threadId = await bridge.startThread();
    const call = (tool) => bridge.call('mcpServer/tool/call', { threadId, server: 'plugged', tool });
    expect(JSON.parse((await call('where')).content[0].text).cwd).toMatch(/kit\/1\.0\.0$/);
    await expect(call('hidden')).rejects.toThrow('disabled');
  });

  it('keep their filters, time limits, approvals and questions, and one that fails harms no other', async () => {
    const host = makeHost();
    host.write({
      'home/.codex/config.toml':
        server('docs', 'disabled_tools = ["hidden"]\ntool_timeout_sec = 2\nrequired = true') +
        server('frail', 'required = true') +
        '[mcp_servers.missing]\ncommand = "no-such-program"\n',
    });
    const { select } = await containerWorkspace({ runArgs: ['--security-opt', 'seccomp=unconfined'] });
    const steps = [
      { call: 'mcp__frail__crash', expect: 'closed' },
      { call: 'mcp__docs__hang', expect: 'timed out' },
      { call: 'mcp__docs__ask', expect: 'You said teal' },
      { call: 'mcp__docs__change', expect: 'changed' },
    ];
    const bridge = await startBridge(host, [...select, ...fixture(host, [...steps, DONE]), '--', '-a', 'on-request']);
    const threadId = await bridge.startThread();
    const { data } = await bridge.call('mcpServerStatus/list', { threadId });
    const status = Object.fromEntries(data.map((entry) => [entry.name, entry]));
    expect(Object.keys(status.docs.tools).sort()).toEqual(['ask', 'change', 'crash', 'hang', 'where']);
    expect(status.missing.toolsError).toMatch(/No such file/);

    await bridge.startTurn(threadId);
    const question = await bridge.next('mcpServer/elicitation/request');
    expect(question.params).toMatchObject({ serverName: 'docs', message: 'Which colour?' });
    bridge.send({ id: question.id, result: { action: 'accept', content: { colour: 'teal' } } });
    const approval = await bridge.next('mcpServer/elicitation/request');
    expect(approval.params.message).toContain('change');
    bridge.send({ id: approval.id, result: { action: 'accept', content: {}, _meta: { persist: 'always' } } });
    expect(await bridge.answer(threadId)).toBe('done');
    const saved = readFileSync(`${host.codexHome}/config.toml`, 'utf8');
    expect(saved).toMatch(/docs"?\.tools\.change\]\napproval_mode = "approve"/);
    expect(saved).not.toContain('environment_id');
  });

  it('start with a conversation, come back after a container restart, and end when we are killed', async () => {
    const host = makeHost();
    const pidFile = `${host.root}/pids`;
    host.write({ 'home/.codex/config.toml': server('docs', 'required = true', pidFile) });
    const { args, container } = await containerWorkspace();
    const steps = [{ call: 'mcp__docs__where', expect: 'anchor' }, DONE];
    const bridge = await startBridge(host, [...args, ...fixture(host, [...steps, ...steps])]);
    expect(existsSync(pidFile)).toBe(false);
    const threadId = await bridge.startThread();
    expect(await bridge.turn(threadId)).toBe('done');
    docker('restart', '--time', '0', container);
    await bridge.next('warning', ({ message }) => message.startsWith('Reconnected'));
    expect(await bridge.turn(threadId)).toBe('done');

    const pids = [...childrenOf(bridge.child.pid), ...readFileSync(pidFile, 'utf8').trim().split('\n').map(Number)];
    bridge.child.kill('SIGKILL');
    await expect.poll(() => stillRunning(pids), PATIENCE).toEqual([]);
    expect((await host.run('grep', ['-rlE', 'HOST_TOKEN.{1,9}[0-9a-f]{64}', host.home])).stdout).toBe('');
  });
});
