import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';

const claims = {
  email: 'user@example.com',
  'https://api.openai.com/auth': { chatgpt_account_id: 'account', chatgpt_plan_type: 'plus' },
};
const ID_TOKEN = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.c2ln`;
const tokens = (round) => ({
  id_token: ID_TOKEN,
  access_token: `made-up-access-${round}`,
  refresh_token: `made-up-refresh-${round}`,
});

/** A host that is signed in, at a service whose refresh tokens work once. */
async function signedInHost(files) {
  let round = 1;
  const service = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    response.setHeader('content-type', 'application/json');
    if (request.url !== '/token') response.writeHead(request.url === '/revoke' ? 200 : 404).end('{}');
    else if (body.includes(tokens(round).refresh_token)) response.end(JSON.stringify(tokens(++round)));
    else response.writeHead(401).end('{"error":{"code":"refresh_token_reused"}}');
  });
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => service.close().closeAllConnections());
  const url = `http://127.0.0.1:${service.address().port}`;
  const host = makeHost({
    CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token`,
    CODEX_REVOKE_TOKEN_URL_OVERRIDE: `${url}/revoke`,
  });
  const login = { tokens: { ...tokens(1), account_id: 'account' }, last_refresh: new Date().toISOString() };
  host.write({ 'home/.codex/auth.json': login, 'home/.codex/config.toml': `chatgpt_base_url = "${url}"\n`, ...files });
  const { args, sh } = await containerWorkspace();
  const open = () => startBridge(host, [...args, ...fixture(host, [{ say: 'ok' }])]);
  const read = (name) => readFileSync(`${host.codexHome}/${name}`, 'utf8');
  return { ...host, open, read, sh };
}

async function close(bridge) {
  bridge.child.kill();
  await bridge.done;
}

const VIEW = { 'home/.codex/environments.toml': '' };

describeWithDocker('the login', () => {
  describe.each([
    ['in the real home', {}],
    ['through a view of the home', VIEW],
  ])('%s', (_name, files) => {
    it('is one file, which two runs refresh in turn and which outlasts them', async () => {
      const host = await signedInHost(files);
      const bridges = await Promise.all([host.open(), host.open()]);
      for (const [index, bridge] of [...bridges, bridges[0]].entries()) {
        // Codex first takes up what another run has saved, and refreshes only if there is nothing new.
        if (index > 0) await bridge.call('account/read', { refreshToken: true });
        await bridge.call('account/read', { refreshToken: true });
        expect(host.read('auth.json')).toContain(`made-up-refresh-${index + 2}`);
      }
      await bridges[0].turn(await bridges[0].startThread());
      const holders = async () => (await host.run('grep', ['-rl', 'made-up-refresh', host.root])).stdout;
      expect(await holders()).toBe(`${host.codexHome}/auth.json\n`);
      expect(host.sh('grep -rlI made-up- ~ /tmp /var/tmp 2>/dev/null; :')).toBe('');
      expect(readdirSync(host.codexHome)).toEqual(expect.arrayContaining(['auth.json.lock', 'thread-writer-locks']));
      await Promise.all(bridges.map(close));
      expect(await holders()).toBe(`${host.codexHome}/auth.json\n`);
    });
  });

  it('is ended by a sign-out through the view, and the next sign-in lands in the real home', async () => {
    const host = await signedInHost(VIEW);
    const bridge = await host.open();
    await bridge.call('account/logout');
    await expect.poll(() => existsSync(`${host.codexHome}/auth.json`), PATIENCE).toBe(false);
    await bridge.call('account/login/start', { type: 'apiKey', apiKey: 'made-up-key' });
    await close(bridge);
    expect((await host.run('grep', ['-rl', 'made-up-key', host.home])).stdout).toBe(`${host.codexHome}/auth.json\n`);
  });
});

describeWithDocker('a view of the home', () => {
  it('keeps settings, databases, new files and files saved by renaming in the real one', async () => {
    const host = await signedInHost(VIEW);
    const bridge = await host.open();
    await bridge.call('config/value/write', { keyPath: 'model', value: 'chosen', mergeStrategy: 'replace' });
    expect(host.read('config.toml')).toContain('chosen');
    const views = `${host.home}/.local/state/codex-devpod/codex-homes`;
    const view = `${views}/${readdirSync(views)[0]}`;
    writeFileSync(`${view}/draft`, 'renamed');
    renameSync(`${view}/draft`, `${view}/session_index.jsonl`);
    await expect.poll(() => host.read('session_index.jsonl'), PATIENCE).toBe('renamed');
    await bridge.turn(await bridge.startThread());
    await close(bridge);
    const kept = readdirSync(view, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
    expect(kept.map(({ name }) => name)).toEqual([]);
    expect(readdirSync(host.codexHome).join()).toMatch(/installation_id.*state_\d+\.sqlite/);
  });
});
