import { expect, onTestFinished, test, vi } from 'vitest';
import { serveProxy } from '../support/releases.ts';
import { setUp } from './setup.ts';

const PIN = { version: '0.199.0' };

test("uses the user's registry and login, not a project's, and keeps the login from other servers", async () => {
  const w = await setUp();
  const { file, link } = w.publish(PIN.version);
  w.storage.pages[link] = w.npm.pages[file];
  w.npm.pages[file] = new URL(link, w.storage.url);
  const login = `${w.npm.url.slice('http:'.length)}/:_authToken=\${MY_TOKEN}`;
  w.host.write({
    'home/.npmrc': `; mine\r\nregistry=${w.gitHub.url}\r\n@openai:registry = ${w.npm.url}\r\n${login}\r\n`,
    'project/package.json': {},
    'project/.npmrc': `@openai:registry=${w.gitHub.url}\n`,
  });
  vi.stubEnv('MY_TOKEN', 'made-up');
  const folder = process.cwd();
  onTestFinished(() => process.chdir(folder));
  process.chdir(`${w.host.root}/project`);
  await w.provision(PIN);
  expect(w.npm.requests.map(({ authorization }) => authorization)).toEqual(['Bearer made-up', 'Bearer made-up']);
  expect([w.gitHub.requests, w.storage.requests]).toEqual([[], [{ url: link, authorization: undefined }]]);
});

test('reads the whole index of a registry that serves nothing else', async () => {
  const w = await setUp();
  w.publish(PIN.version);
  for (const page of Object.keys(w.npm.pages)) if (page.startsWith('/@openai%2fcodex/')) delete w.npm.pages[page];
  expect(await w.provision({ version: 'latest' })).toMatchObject(PIN);
  expect(w.gitHub.requests).toEqual([]);
});

test('turns to GitHub when the registry fails, or there is no npm', async () => {
  const w = await setUp();
  w.publish('0.198.0');
  w.publish(PIN.version);
  w.npm.answer = (response) => response.end('<html>Sign in to this network</html>');
  expect(await w.provision({ version: '0.198.0' })).toMatchObject({ version: '0.198.0' });
  vi.stubEnv('PATH', w.bin);
  expect(await w.provision({ version: 'latest', sync: 'always' })).toMatchObject(PIN);
  expect(w.storage.requests).toHaveLength(2);
});

test.each(['npm', 'GitHub'])('a download from %s with the wrong checksum is discarded', async (publisher) => {
  const w = await setUp();
  const [wanted, other] = [w.publish(PIN.version), w.publish('0.1.0')];
  if (publisher === 'npm') w.npm.pages[wanted.file] = w.npm.pages[other.file];
  else {
    w.npm.pages = {};
    w.storage.pages[wanted.link] = w.storage.pages[other.link];
  }
  await expect(w.provision(PIN)).rejects.toMatchObject({ code: 'wrong-checksum' });
  expect([w.cached('bundles-v1'), w.cached('drafts'), w.installed()]).toEqual([[], [], []]);
});

test('a release with no checksum is not downloaded', async () => {
  const w = await setUp();
  w.publish(PIN.version);
  delete w.npm.pages['/@openai%2fcodex/latest'].dist.integrity;
  w.gitHub.pages['/repos/openai/codex/releases/latest'].assets[0].digest = null;
  await expect(w.provision(PIN)).rejects.toThrow(/no SHA-512[^]*with a SHA-256/);
  expect(w.requests()).toHaveLength(2);
});

test('goes through the proxy in the environment, except to hosts in NO_PROXY', async () => {
  const w = await setUp();
  const proxy = await serveProxy();
  w.publish(PIN.version);
  w.npm.pages = {};
  vi.stubEnv('HTTP_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', new URL(w.gitHub.url).host);
  await w.provision(PIN);
  expect(new Set(proxy.tunnels.map(({ to }) => to))).toEqual(new Set([w.npm.url, w.storage.url]));
});

test("goes through npm's own proxy, with its password", async () => {
  const w = await setUp();
  const proxy = await serveProxy();
  w.publish(PIN.version);
  w.host.write({ 'home/.npmrc': `registry=${w.npm.url}\nproxy=${proxy.url.replace('//', '//me:made-up@')}\n` });
  await w.provision(PIN);
  const tunnel = { to: w.npm.url, authorization: `Basic ${btoa('me:made-up')}` };
  expect(proxy.tunnels).toEqual([tunnel, tunnel]);
});
