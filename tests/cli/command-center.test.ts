import { existsSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { startAppServer } from '../../lib/bridge/host/app-server.ts';
import { labelFor, Labels, prefixFor } from '../../lib/cli/command-center/labels.ts';
import { serveList } from '../../lib/cli/command-center/server.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { remember } from '../../lib/workspace/memory.ts';
import { CODEX, makeHost } from '../support/host.ts';
import { connectClient, startBridge } from '../support/protocol.ts';
import { sessionsOf } from '../support/service.ts';
import { fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];

/** The list's server over the real Codex, with the test in the TUI's place. */
async function connectToList(host, fits = () => true) {
  host.enter();
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const launch = { executable: CODEX, anchor: host.bin, env: host.env, configArgs: [] };
  const appServer = await startAppServer({ ...launch, client: { name: 'test', version: '1' } }, cleanup);
  return connectClient(await serveList({ appServer, anchor: host.bin, fits }, cleanup));
}

it('pages, searches, renames, archives and deletes, and does nothing else', async () => {
  const host = makeHost();
  host.write({ 'shop/file': '' });
  const ids = [];
  for (const prompt of ['Hidden', 'Seal', 'Walrus'])
    ids.unshift((await turn(host, ['-w', 'shop', ...LOCAL], [{ say: 'ok' }], { prompt })).id);
  const [walrus, seal, hidden] = ids;
  const { call, next } = await connectToList(host, ({ id }) => id !== hidden);
  const names = async (params) => (await call('thread/list', params)).data.map(({ name }) => name);

  const first = await call('thread/list', { limit: 1 });
  expect(first.data).toMatchObject([{ id: walrus, cwd: '/[shop]' }]);
  expect(await names({ searchTerm: 'seal' })).toEqual(['shop: Seal']);
  await expect(call('thread/delete', { threadId: hidden })).rejects.toThrow('not in this list');

  await call('thread/name/set', { threadId: seal, name: 'shop: Otter' });
  await call('thread/archive', { threadId: walrus });
  expect((await next('thread/archived')).params.threadId).toBe(walrus);
  expect([await names({}), await names({ archived: true })]).toEqual([['shop: Otter'], ['shop: Walrus']]);
  const rest = await call('thread/list', { cursor: first.nextCursor });
  expect(rest).toMatchObject({ data: [{ id: seal }], nextCursor: null });
  await call('thread/unarchive', { threadId: walrus });
  await call('thread/delete', { threadId: seal });
  expect((await sessionsOf(host)).map(({ title }) => title)).toEqual(['Walrus', 'Hidden']);

  const file = `${host.root}/ran`;
  const requests = {
    'command/exec': { command: ['touch', file] },
    'fs/writeFile': { path: file, dataBase64: '' },
    'thread/shellCommand': { threadId: walrus, command: `touch ${file}` },
    'turn/start': { threadId: walrus, input: [] },
    constructor: {},
  };
  for (const [method, params] of Object.entries(requests))
    await expect(call(method, params)).rejects.toThrow('Open a conversation');
  await expect(call('thread/start', { ephemeral: true })).rejects.toThrow('no model');
  expect(existsSync(file)).toBe(false);
});

it('stops a turn under a client that goes on, and names a process that it cannot reach', async () => {
  const host = makeHost();
  const steps = () => fixture(host, [{ run: 'sleep 600', status: 'any' }, { say: 'Next turn' }]);
  const [served, alone] = await Promise.all(
    [[], ['--no-service']].map(async (more) => {
      const bridge = await startBridge(host, [...LOCAL, ...more, ...steps()]);
      const threadId = await bridge.startThread();
      await bridge.startTurn(threadId);
      await bridge.next('item/started', ({ item }) => item.type === 'commandExecution');
      return { ...bridge, threadId };
    }),
  );
  const { call } = await connectToList(host);
  await expect(call('turn/interrupt', { threadId: alone.threadId })).rejects.toThrow(`process ${alone.child.pid}`);

  const { threadId } = served;
  await call('turn/interrupt', { threadId });
  expect((await served.next('turn/completed')).params.turn.status).toBe('interrupted');
  await call('thread/name/set', { threadId, name: 'Renamed' });
  expect((await served.next('thread/name/updated')).params.threadName).toBe('Renamed');
  expect(await served.turn(threadId)).toBe('Next turn');
});

it('tells workspaces of one name apart', () => {
  makeHost().enter();
  const places = { a: '/work/app', b: '/play/app', c: '/old/play/app' };
  for (const [key, workspace] of Object.entries(places))
    remember(key, { name: 'app', request: { workspace, runtime: 'auto' } });
  const labels = new Labels();
  expect(['a', 'b', 'c', 'a'].map((key) => labels.of(key))).toEqual([
    '/[app in work]',
    '/[app in play]',
    '/[app in play 2]',
    '/[app in work]',
  ]);
});

it("keeps any workspace's name as plain text, in one made-up folder", () => {
  const parts = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('/../', '\x1b[2J', '\n', '\0', '\ud800'));
  const property = fc.property(fc.array(parts), (words) => {
    const label = labelFor(words.join(''));
    expect([path.dirname(label), path.normalize(label)]).toEqual(['/', label]);
    expect(label + prefixFor(label)).not.toMatch(/[\p{Cc}\p{Cs}]/u);
    expect([...prefixFor(label)].length).toBeLessThanOrEqual(18);
  });
  fc.assert(property, { seed: 1 });
});
