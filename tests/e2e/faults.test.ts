import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Index, noteConversation } from '../../lib/conversations/index-file.ts';
import { Store } from '../../lib/store/database.ts';
import { newRun, openQueue, runsOf, startWorker } from '../support/automation.ts';
import { CLI, makeHost } from '../support/host.ts';

const STATE = 'home/.local/state/codex-devpod';
const PAGE_BYTES = 4096;

function spoilAfterFirstPage(file) {
  writeFileSync(file, readFileSync(file).fill(0xa5, PAGE_BYTES));
}

function storeWithRun(host) {
  const queue = openQueue(host);
  queue.add(newRun('kept'));
  return { queue, file: `${host.root}/${STATE}/automation.sqlite` };
}

it('replaces a damaged code cache, on which V8 would crash', async () => {
  const host = makeHost();
  host.env.XDG_CACHE_HOME = `${host.root}/cache`;
  const folder = `${host.root}/cache/codex-devpod/code`;
  await host.cli(['sessions']);
  const caches = () =>
    readdirSync(folder).flatMap((part) => readdirSync(`${folder}/${part}`).map((name) => `${folder}/${part}/${name}`));
  expect(caches()).not.toEqual([]);
  caches().forEach(spoilAfterFirstPage);
  expect(await host.cli(['sessions', '--json'])).toMatchObject({ status: 0, stdout: '[]\n' });
  expect(caches().filter((file) => readFileSync(file).includes(Buffer.alloc(100, 0xa5)))).toEqual([]);
});

it('refuses endless input at once', async () => {
  const host = makeHost();
  const script = '"$@" import /dev/zero; "$@" add --runtime=local --daily 03:00 - </dev/zero';
  const { stderr } = await host.run('sh', ['-c', script, 'sh', process.execPath, CLI, 'trigger']);
  expect(stderr).toMatch(/file is larger than 256 MiB[^]*input is larger than 1 MiB/);
});

it('names a database that is damaged inside, leaves it as it is, and gives a step that works', async () => {
  const host = makeHost();
  const { queue, file } = storeWithRun(host);
  queue.store.close();
  spoilAfterFirstPage(file);
  const before = readFileSync(file);
  const { status, stderr } = await host.cli(['runs']);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`${file} is damaged`)]);
  expect(readFileSync(file).equals(before)).toBe(true);
  execFileSync('sh', ['-c', /mkdir .*/.exec(stderr)[0]]);
  expect(await runsOf(host)).toEqual([]);
});

it('refuses a log that SQLite would drop', () => {
  const { file } = storeWithRun(makeHost());
  copyFileSync(`${file}-wal`, `${file}2-wal`);
  writeFileSync(`${file}2`, '');
  expect(() => new Store(`${file}2`)).toThrow('it is empty, but has a log');
  writeFileSync(`${file}2`, 'some');
  writeFileSync(`${file}2-wal`, 'garbage');
  expect(() => new Store(`${file}2`)).toThrow(`${file}2-wal is damaged`);
});

it('records an answer that could not be written at first, and does not repeat its run', async () => {
  const queue = openQueue(makeHost());
  queue.store.run("CREATE TRIGGER full BEFORE UPDATE OF endedAt ON runs BEGIN SELECT raise(ABORT, 'full'); END");
  const worker = startWorker(queue);
  worker.once('trouble', () => queue.store.run('DROP TRIGGER full'));
  const id = worker.submit(newRun('answer', { retries: 2 }));
  expect(await worker.ending(id)).toMatchObject({ state: 'succeeded', answer: 'answer' });
  expect(queue.get(id + 1)).toBeUndefined();
});

it('uses what is left of a damaged list of conversations, and keeps a copy when it rewrites it', async () => {
  const host = makeHost();
  host.enter();
  const text = 'a b c\n{"workspace":"w","usedAt":3}\n{"workspace":"w","us';
  const list = host.write({ [`${STATE}/conversations-v1/list.txt`]: text });
  expect((await host.cli(['sessions'])).stderr).toContain(`${list} is damaged`);
  for (let usedAt = 0; usedAt < 32; usedAt++) await noteConversation({ id: 'd', workspace: 'w', usedAt });
  expect(new Index()).toMatchObject({ ids: ['d', 'a'], damage: undefined });
  const folder = `${host.root}/${STATE}/conversations-v1`;
  const copy = readdirSync(folder).find((name) => name.includes('damaged'));
  expect(readFileSync(`${folder}/${copy}`, 'utf8')).toBe(text);
});

it('has doctor name each stored file that cannot be used, and overwrites none', async () => {
  const host = makeHost({ DOCKER_HOST: 'unix:///var/tmp/codex-devpod-no-engine' });
  const { queue, file } = storeWithRun(host);
  queue.store.close();
  spoilAfterFirstPage(file);
  const credentials = host.write({
    [`${STATE}/tool-credentials.json`]: '\0\0\0',
    [`${STATE}/enabled-tools.json`]: { version: 9 },
    [`${STATE}/workspaces/a/workspace.json`]: 'null',
    [`${STATE}/tools.sqlite`]: 'Not a database. '.repeat(100),
  });
  const { checks } = JSON.parse((await host.cli(['doctor', '--json'])).stdout);
  expect(checks.filter(({ name }) => name === 'Stored data').map(({ detail }) => detail)).toEqual(
    [
      'workspace.json is damaged',
      'enabled-tools.json has format 9',
      'tool-credentials.json is damaged',
      'automation.sqlite is damaged',
      'tools.sqlite is damaged',
    ].map((text) => expect.stringContaining(text)),
  );
  expect((await host.cli(['tools', 'auth', 'serper'], { input: 'SERPER_API_KEY=made-up-key\n' })).status).toBe(1);
  expect(readFileSync(credentials, 'utf8')).toBe('\0\0\0');
});

it('says which disk is full', async ({ skip }) => {
  const canMount = spawnSync('unshare', ['-rm', 'true']).status === 0;
  skip(!canMount && !process.env.CI, 'it needs user namespaces, to mount a small disk');
  const host = makeHost();
  const fixture = host.write({ 'fixture.json': { version: 1, steps: [{ say: 'hi' }] } });
  const exec = ['exec', '--runtime=local', '--sandbox=read-only', '--fixture', fixture, 'hi'];
  const script = 'mkdir -p "$0" && mount -t tmpfs -o size=4k full "$0" && echo >"$0/fill" && exec "$@"';
  for (const [folder, args] of [
    [`${host.root}/${STATE}`, ['runs']],
    [host.codexHome, exec],
    [`${host.home}/.cache/codex-devpod/local`, exec],
  ]) {
    const { status, stderr } = await host.run('unshare', [
      '-rm',
      'sh',
      '-c',
      script,
      folder,
      process.execPath,
      CLI,
      ...args,
    ]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`The disk that holds ${folder} is full`)]);
  }
});
