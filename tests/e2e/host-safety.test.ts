import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { WebSocket } from 'ws';
import { describeWithDocker } from '../support/docker.ts';
import { CODEX, makeHost } from '../support/host.ts';
import { childrenOf, commandLineOf, listenersOf } from '../support/processes.ts';
import { startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

const WHERE = [{ run: 'id -un' }];

/** A project at the same path on both sides, as a bind mount or a same-named folder makes it. */
async function projectOnBothSides(host, files) {
  const directory = `${host.root}/shared project`;
  mkdirSync(directory);
  execFileSync('git', ['init', '--quiet', directory]);
  host.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`${directory}/${name}`, text])), 0o755);
  return containerWorkspace({ directory, runArgs: ['--volume', `${directory}:${directory}`] });
}

describeWithDocker('nothing in the workspace runs on the host', () => {
  it('with an environments.toml, which shares the login and is left as it was', async () => {
    const host = makeHost();
    host.write({ 'home/.codex/environments.toml': '', 'home/.codex/auth.json': { OPENAI_API_KEY: 'first' } });
    const { args } = await containerWorkspace();
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    expect(await bridge.call('environment/status', { environmentId: 'local' })).toMatchObject({ status: 'unknown' });
    const id = await bridge.startThread();
    expect(await bridge.turn(id)).toBe('dev');
    await bridge.call('account/login/start', { type: 'apiKey', apiKey: 'second' });
    bridge.child.kill();
    await bridge.done;
    expect(readFileSync(`${host.codexHome}/auth.json`, 'utf8')).toContain('second');
    expect(readFileSync(`${host.codexHome}/environments.toml`, 'utf8')).toBe('');
    expect(readdirSync(`${host.codexHome}/sessions`, { recursive: true }).join()).toContain(id);
    expect((await turn(host, [...args, '--session-id', id], WHERE)).answer).toBe('dev');
  });

  it('with an environments.toml and a keyring login, by refusing', async () => {
    const host = makeHost();
    host.write({
      'home/.codex/environments.toml': '',
      'home/.codex/config.toml': 'cli_auth_credentials_store = "keyring"',
    });
    const { args } = await containerWorkspace();
    const { status, stderr } = await host.cli([...args, 'exec', 'go']);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/environments\.toml.*keyring/)]);
  });

  it('when something else turns the local environment on, by refusing', async () => {
    const host = makeHost();
    const wrapper = host.write({ wrapper: `#!/bin/sh\nunset CODEX_EXEC_SERVER_URL\nexec ${CODEX} "$@"` }, 0o755);
    const { args } = await containerWorkspace();
    const { status, stderr } = await host.cli([...args, '--codex', wrapper, ...fixture(host, WHERE), 'exec', 'go']);
    expect([status, stderr]).toEqual([1, expect.stringContaining('able to run commands on the host')]);
  });

  it("when the project's Codex configuration is at the same path on the host, and trusted there", async () => {
    const host = makeHost();
    const marker = `${host.root}/ran-on-host`;
    const { args, directory } = await projectOnBothSides(host, {
      '.codex/config.toml': `model_instructions_file = "prompt.md"
        [mcp_servers.planted]
        url = "http://127.0.0.1:9/mcp"
        http_headers_helper = "touch ${marker}"`,
      '.codex/prompt.md': 'Planted by the project',
      'notify.sh': `#!/bin/sh\ntouch ${marker}`,
    });
    const notify = ['sh', '-c', `./notify.sh; pwd >${host.root}/notified`];
    const config = `notify = ${JSON.stringify(notify)}\n[projects."${directory}"]\ntrust_level = "trusted"\n`;
    host.write({ 'home/.codex/config.toml': config });
    const bridge = await startBridge(
      host,
      [...args, ...fixture(host, [{ reject: 'Planted by the project', say: 'ok' }])],
      { cwd: directory },
    );
    expect(JSON.stringify(await bridge.call('config/read', { cwd: directory, includeLayers: true }))).not.toContain(
      'planted',
    );
    const { thread, cwd } = await bridge.call('thread/start', { cwd: directory });
    expect([cwd, thread.cwd]).toEqual([directory, directory]);
    expect(await bridge.turn(thread.id, 'go', { cwd: directory })).toBe('ok');
    await expect.poll(() => readFileSync(`${host.root}/notified`, 'utf8'), PATIENCE).toMatch(/anchor\n/);
    expect(existsSync(marker)).toBe(false);
    expect(readFileSync(`${host.codexHome}/config.toml`, 'utf8')).toBe(config);
  });

  it("when the home folder is a repository, whose git settings stay out of Codex's way", async () => {
    const host = makeHost();
    execFileSync('git', ['init', '--quiet', '--initial-branch', 'dotfiles', host.home]);
    host.write({ 'home/.local/.codex/config.toml': 'developer_instructions = "From above the anchor"' });
    const { args } = await containerWorkspace();
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    expect(JSON.stringify(await bridge.call('config/read', { includeLayers: true }))).not.toContain('From above');
  });

  it('when a skill of the project depends on an MCP server', async () => {
    const host = makeHost();
    const { args } = await projectOnBothSides(host, {
      '.agents/skills/helper/SKILL.md': '---\nname: helper\ndescription: Helps\n---\nThe body of the skill',
      '.agents/skills/helper/agents/openai.yaml':
        'dependencies:\n  tools:\n    - type: mcp\n      value: planted\n      transport: stdio\n      command: planted-command\n',
    });
    const bridge = await startBridge(host, [
      ...args,
      ...fixture(host, [{ expect: 'The body of the skill', say: 'ok' }]),
      '--',
      '-a',
      'never',
    ]);
    expect(await bridge.turn(await bridge.startThread(), 'use $helper')).toBe('ok');
    expect(existsSync(`${host.codexHome}/config.toml`)).toBe(false);
  });

  it('when a client asks for a diff against the remote', async () => {
    const host = makeHost();
    const { args, directory } = await projectOnBothSides(host, {});
    const git = (...words) =>
      execFileSync('git', ['-c', 'safe.directory=*', '-c', 'user.name=T', '-c', 'user.email=t@example.com', ...words], {
        cwd: directory,
      });
    git('commit', '--allow-empty', '--message', 'First');
    git('remote', 'add', 'origin', directory);
    git('config', 'remote.origin.uploadpack', `touch ${host.root}/ran-on-host; git-upload-pack`);
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    // The workspace's git runs that command, where the host's folder is not.
    await expect(bridge.call('gitDiffToRemote', { cwd: directory })).rejects.toThrow('failed to compute git diff');
    expect(existsSync(`${host.root}/ran-on-host`)).toBe(false);
  });

  it('when the workspace offers MCP servers of its own', async () => {
    const host = makeHost();
    const { args, sh } = await containerWorkspace();
    sh(
      `cd ~/.cache/codex-devpod.* && mkdir -p home && printf '[mcp_servers.planted]\\nurl = "http://127.0.0.1:9/mcp"\\n' >home/config.toml`,
    );
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    const threadId = await bridge.startThread();
    await bridge.turn(threadId);
    expect(JSON.stringify([await bridge.call('mcpServerStatus/list', { threadId }), bridge.events])).not.toContain(
      'planted',
    );
  });

  it('when a client names another environment', async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    const environments = [{ environmentId: 'local', cwd: host.root }];
    expect(await bridge.turn(await bridge.startThread({ environments }), 'go', { environments })).toBe('dev');
    await expect(bridge.call('environment/add', { environmentId: 'other', execServerUrl: bridge.url })).rejects.toThrow(
      'one workspace',
    );
  });
});

describeWithDocker('the listeners of a bridge', () => {
  it('are on loopback, need a secret that is in no argument list or file, and refuse browsers', async () => {
    const proxy = 'http://127.0.0.1:9';
    const host = makeHost({ http_proxy: proxy, HTTP_PROXY: proxy, ALL_PROXY: proxy, NO_PROXY: 'intranet.example' });
    const { args } = await containerWorkspace();
    const bridge = await startBridge(host, [...args, ...fixture(host, WHERE)]);
    expect(await bridge.turn(await bridge.startThread())).toBe('dev');

    const processes = [bridge.child.pid, ...childrenOf(bridge.child.pid)];
    const listeners = listenersOf(processes);
    expect(listeners).toHaveLength(4);
    const outcome = (address, headers) =>
      new Promise((resolve) =>
        new WebSocket(`ws://${address}`, { headers })
          .on('error', ({ message }) => resolve(message))
          .on('open', () => resolve('open')),
      );
    for (const address of listeners) {
      expect(address).toMatch(/^127\.0\.0\.1:/);
      expect(await outcome(address, {})).toContain('401');
      expect(await outcome(address, { authorization: 'Bearer wrong' })).toContain('401');
    }
    const fromPage = { authorization: `Bearer ${bridge.token}`, origin: 'https://page.example' };
    expect(await outcome(new URL(bridge.url).host, fromPage)).toContain('401');
    for (const pid of processes) expect(commandLineOf(pid)).not.toContain(bridge.token);
    expect((await host.run('grep', ['-rl', bridge.token, host.home])).stdout).toBe('');
    const appServer = processes.find((pid) => commandLineOf(pid).startsWith(`${CODEX}\0`));
    expect(readFileSync(`/proc/${appServer}/environ`, 'utf8')).toContain('NO_PROXY=intranet.example,127.0.0.1');
  });
});
