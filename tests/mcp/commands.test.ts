import { mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { sortCodexArguments } from '../../lib/codex/arguments.ts';
import { authorityOf } from '../../lib/session/agent-authority.ts';
import { launchIn } from '../../lib/session/launch.ts';
import { outsideServers } from '../../lib/session/user-servers.ts';
import { LAUNCH } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { openTerminal } from '../support/terminal.ts';

const CONFIG = 'home/.config/codex-devpod';
const KEY = 'xoxb-made-up-key';
const storeOf = (host) => `${host.home}/.local/state/codex-devpod/tool-credentials.json`;
const storedOn = (host) => JSON.parse(readFileSync(storeOf(host), 'utf8')).values;

describe('tools', () => {
  it('enables packs beside those of config.toml, which it leaves alone, and yields to --tools', async () => {
    const host = makeHost();
    const toml = 'tools = ["scheduler"] # mine\n';
    const file = host.write({ [`${CONFIG}/config.toml`]: toml });
    const on = async (...args) =>
      JSON.parse((await host.cli(['tools', '--json', ...args])).stdout).flatMap(({ name, on }) => (on ? name : []));
    expect((await host.cli(['tools', 'enable', 'Slack'])).stderr).toContain('tools auth slack');
    expect([await on(), await on('--tools', 'none')]).toEqual([['scheduler', 'slack'], []]);
    expect((await host.cli(['tools', 'disable', 'all'])).stderr).toMatch(
      /get: scheduler\.\n.*config\.toml keeps scheduler on/,
    );
    expect(readFileSync(file, 'utf8')).toBe(toml);
    expect((await host.cli(['tools', 'list', 'slack'])).stdout).toMatch(/^slack_get_user +reads +Gives/m);
  });

  it('stores keys from a .env file as it was saved, checks for them, and forgets them', async () => {
    const host = makeHost();
    const before = await host.cli(['tools', 'check', 'slack', '--json']);
    expect([before.status, JSON.parse(before.stdout)]).toMatchObject([1, [{ name: 'slack', ready: false }]]);
    const input = `\ufeffexport slack_bot_token = "${KEY}" # mine\r\n\r\n# SLACK_BOT_TOKEN=old\r\nOTHER=x\r\nSLACK_API_URL=\r\n`;
    const stored = await host.cli(['tools', 'auth', 'slack'], { input });
    expect([stored.status, storedOn(host), statSync(storeOf(host)).mode & 0o777]).toEqual([
      0,
      { SLACK_BOT_TOKEN: KEY },
      0o600,
    ]);
    const bare = await host.cli(['tools', 'auth', 'slack'], { input: KEY });
    const typed = await host.cli(['tools', 'auth', 'slack', KEY]);
    expect([bare.status, typed.status]).toEqual([2, 2]);
    expect(JSON.stringify([stored, bare, typed])).not.toContain(KEY);
    expect(await host.cli(['tools', 'check', 'slack'])).toMatchObject({ status: 0, stdout: 'slack  off  ready\n' });
    await host.cli(['tools', 'auth', 'slack', '--remove']);
    expect(storedOn(host)).toEqual({});
  });

  it('takes and forgets a key under the name that several packs share', async () => {
    const host = makeHost();
    await host.cli(['tools', 'auth', 'gmail'], { input: 'GOOGLE_CLIENT_ID=shared\n' });
    expect(storedOn(host)).toEqual({ GOOGLE_CLIENT_ID: 'shared' });
    await host.cli(['tools', 'auth', 'gmail', '--remove']);
    expect(storedOn(host)).toEqual({});
  });

  it('asks for a key without showing it, and keeps it on Enter', async () => {
    const host = makeHost();
    const terminal = openTerminal(host);
    for (const [key, url] of [
      [KEY, ''],
      ['', 'https://slack.example/api'],
    ]) {
      terminal.start('tools', 'auth', 'slack');
      await terminal.waitFor(key ? /SLACK_BOT_TOKEN/ : /Enter keeps/);
      terminal.type(`${key}\r`);
      await terminal.waitFor(/SLACK_API_URL/);
      terminal.type(`${url}\r`);
      expect(await terminal.status()).toBe(0);
      expect(terminal.screen()).not.toContain(KEY);
    }
    expect(storedOn(host)).toEqual({ SLACK_BOT_TOKEN: KEY, SLACK_API_URL: 'https://slack.example/api' });
  });

  it('fails its check for what is on, and not for what is off', async () => {
    const host = makeHost();
    const off = await host.cli(['tools', 'check']);
    expect([off.status, off.stdout]).toEqual([0, expect.stringMatching(/^slack +off +not ready/m)]);
    const file = host.write({ 'servers.json': { mcpServers: { mine: { command: 'not-installed' } } } });
    const mine = await host.cli(['tools', 'check', 'mine', '--mcp-config', file]);
    expect([mine.status, mine.stdout]).toEqual([1, expect.stringContaining('needs the program not-installed')]);
  });

  it('refuses an unknown name in --allow-tool', async () => {
    const host = makeHost();
    const { status, stderr } = await host.cli(['--runtime', 'local', '--allow-tool', 'slack_sned', 'exec', 'go']);
    expect([status, stderr]).toEqual([2, expect.stringContaining('"slack_sned", which is no tool')]);
  });
});

describe("the user's own servers", () => {
  function setUp() {
    const host = makeHost();
    host.enter();
    const project = `${host.root}/project`;
    mkdirSync(project);
    const target = { ...LAUNCH, mountedFolders: [project] };
    const load = async (...files) =>
      (await outsideServers({ 'mcp-config': files }, target, { codexHome: host.codexHome, profile: {} })).settings;
    return { host, project, load, json: (mcpServers, name = 'a.json') => host.write({ [name]: { mcpServers } }) };
  }

  it('are the same from JSON and from TOML', async () => {
    const { host, load } = setUp();
    vi.stubEnv('MY_KEY', 'k$&y');
    host.write({ 'mine/run': '' }, 0o755);
    const json = `\ufeff{ // mine\r\n"mcpServers": {
      "my docs": { "command": "./run", "args": ["-n", 3], "env": { "KEY": "\${MY_KEY}" }, "autoApprove": [] },
      "far": { "type": "http", "url": "https://\${UNSET:-example.com}/mcp", "headers": { "A": "Bearer \${MY_KEY}" } },
      "old": { "command": "gone", "disabled": true }, } }`;
    const toml = `[mcp_servers.my_docs]\ncommand = "./run"\nargs = ["-n", "3"]\nenv.KEY = "\${MY_KEY}"
      [mcp_servers.far]\nurl = "https://example.com/mcp"\nhttp_headers.A = "Bearer \${MY_KEY}"`;
    const [usual, cwd] = [{ required: true, startup_timeout_sec: 120 }, `${host.root}/mine`];
    for (const file of [{ 'mine/a.json': json }, { 'mine/a.toml': toml }]) {
      expect(await load(host.write(file))).toEqual({
        my_docs: { ...usual, command: `${cwd}/run`, args: ['-n', '3'], cwd, env: { KEY: 'k$&y' } },
        far: { ...usual, url: 'https://example.com/mcp', http_headers: { A: 'Bearer k$&y' } },
      });
    }
  });

  it('are refused when they are faulty or clash', async () => {
    const { host, load, json } = setUp();
    host.write({ 'home/.codex/config.toml': '[mcp_servers.docs]\ncommand = "sh"' });
    const sh = { command: 'sh' };
    for (const [servers, reason] of [
      [{ a: {} }, 'either a command or a url'],
      [{ a: { ...sh, args: '-c' } }, 'a list in args'],
      [{ a: { ...sh, env: { A: '${UNSET}' } } }, 'the variable UNSET'],
      [{ a: { type: 'sse', url: 'https://example.com' } }, 'SSE'],
      [{ 'Codex-Devpod': sh }, 'codex-devpod itself'],
      [{ docs: sh }, '.codex/config.toml'],
      [undefined, 'no table'],
    ])
      await expect(load(json(servers))).rejects.toThrow(reason);
    await expect(load(json({ a: sh }), json({ a: sh }, 'b.json'))).rejects.toThrow(/b\.json has the name .*a\.json/);
    await expect(load(`${host.root}/none.json`)).rejects.toThrow('There is no file');
  });

  it('are refused when the agent could rewrite them, also through links', async () => {
    const { host, project, load, json } = setUp();
    const [inside, outside] = [json({}, 'project/.mcp.json'), json({}, 'outside.json')];
    symlinkSync(inside, `${host.root}/in.json`);
    symlinkSync(outside, `${project}/out.json`);
    symlinkSync('project/out.json', `${host.root}/through.json`);
    const script = json({ a: { command: 'node', args: ['project/server.js'] } });
    for (const file of [inside, `${host.root}/in.json`, `${project}/out.json`, `${host.root}/through.json`, script])
      await expect(load(file)).rejects.toThrow('is in the workspace');
    expect(await load(json({ a: { command: 'sh', args: [project] } }))).toHaveProperty('a');
    mkdirSync(`${host.root}/${CONFIG}/mcp`, { recursive: true });
    symlinkSync(host.write({ 'project/tool.js': '' }), `${host.root}/${CONFIG}/mcp/tool.js`);
    await expect(load()).rejects.toThrow('is in the workspace');
  });

  it('include the scripts of the config folder, each with what runs it', async () => {
    const { host, load } = setUp();
    const inFolder = (files) =>
      Object.fromEntries(Object.entries(files).map(([name, text]) => [`${CONFIG}/mcp/${name}`, text]));
    host.write(
      inFolder({ 'a.py': '', 'b.py': '# /// script\r\n# ///\r\n', 'c.mjs': '', '_lib.py': '', 'notes.md': '' }),
    );
    host.write({ ...inFolder({ d: '', '.hidden': '' }), 'bin/uv': '' }, 0o755);
    const commands = async () => Object.entries(await load()).map(([name, { command }]) => `${name} ${command}`);
    const folder = `${host.root}/${CONFIG}/mcp`;
    expect(await commands()).toEqual(['a python3', 'b uv', `c ${process.execPath}`, `d ${folder}/d`]);
    host.write(inFolder({ '.venv/bin/python': '' }), 0o755);
    expect(await commands()).toContain(`a ${folder}/.venv/bin/python`);
  });

  it('are carried by a launch, and are not lent to an agent that lacks them', () => {
    const { host, json } = setUp();
    host.write({ [`${CONFIG}/mcp/a.py`]: '' });
    const launchWith = (options) => launchIn(LAUNCH, { sandbox: 'read-only', ...options });
    const authority = (options) =>
      authorityOf(
        {
          ...{ settings: options, codexArgs: sortCodexArguments([]), target: LAUNCH },
          permissionsOf: () => ({ sandbox: 'read-only' }),
        },
        {},
      );
    const [file, none] = [{ 'mcp-config': [json({})] }, { 'mcp-scripts': false }];
    expect(authority(file).launch.settings).toMatchObject(file);
    expect(() => authority({}).takeOver(launchWith(file))).toThrow('--mcp-config');
    expect(() => authority(none).takeOver(launchWith({}))).toThrow('--mcp-scripts');
    expect(authority(file).takeOver(launchWith(none)).settings).toEqual({ sandbox: 'read-only', ...none });
  });
});
