import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { Catalog } from '../../lib/conversations/catalog.ts';
import { holderOf } from '../../lib/conversations/claims.ts';
import { indexPath, noteConversation } from '../../lib/conversations/index-file.ts';
import { ConversationTracker } from '../../lib/conversations/tracker.ts';
import { birthOf } from '../../lib/system/liveness.ts';
import { statePath } from '../../lib/system/paths.ts';
import { makeHost, ROOT } from '../support/host.ts';

const note = (id, details = {}) => noteConversation({ id, workspace: 'w', usedAt: 1, ...details });
const listed = () => [...new Catalog().list()];
const newTracker = () => new ConversationTracker('w');

let host;
beforeEach(() => (host = makeHost()).enter());

describe('the index', () => {
  it.each([0, 40])('keeps the first prompt and the latest name, latest first, with %i turns between', async (turns) => {
    await note('a', { preview: 'first \u{1f9ad}' });
    await note('b');
    await note('gone');
    for (let turn = 0; turn < turns; turn++) await note('b');
    writeFileSync(indexPath('1-1.json'), '{"id":"c","wor');
    await note('a', { preview: 'second' });
    await noteConversation({ id: 'b', name: 'Named\nover two lines' });
    await noteConversation({ id: 'unknown', name: 'Not ours' });
    await noteConversation({ id: 'gone', isDeleted: true });
    expect(listed()).toMatchObject([
      { id: 'a', preview: 'first \u{1f9ad}' },
      { id: 'b', name: 'Named\nover two lines' },
    ]);
  });

  it('stays whole and small with many writers at once', async () => {
    const contents = `import { noteConversation } from './lib/conversations/index-file.ts';
      import { setProcessCaller } from './lib/system/caller.ts';
      setProcessCaller({ env: process.env });
      (async () => { for (let usedAt = 0; usedAt < 100; usedAt++)
        await noteConversation({ id: process.pid + '-' + (usedAt % 50), workspace: 'w', usedAt }); })();`;
    const outfile = `${host.root}/writer.cjs`;
    buildSync({ stdin: { contents, resolveDir: ROOT }, bundle: true, platform: 'node', outfile });
    const results = await Promise.all(Array.from({ length: 8 }, () => host.run(process.execPath, [outfile])));
    expect(results.map(({ stderr }) => stderr).join('')).toBe('');
    expect(listed().filter(({ usedAt }) => usedAt >= 50)).toHaveLength(400);
    expect(readdirSync(indexPath()).length).toBeLessThanOrEqual(32);
    expect(readFileSync(indexPath('list.txt'), 'utf8').trim().split('\n').length).toBeLessThanOrEqual(401);
  });

  it('finds one by id, name, beginning or end, and names an ambiguity', async () => {
    await note('01aa-111', { name: 'Caf\u00e9' });
    await note('01ab-222');
    const catalog = new Catalog();
    const found = ['01AA-111', 'cafe\u0301', '01ab', '222', '3', ''].map((text) => catalog.find(text)?.id);
    expect(found).toEqual(['01aa-111', '01aa-111', '01ab-222', '01ab-222', undefined, undefined]);
    expect(() => catalog.find('01a')).toThrow(/fits 2 conversations:\n.*01ab-222.*\n.*01aa-111/);
  });

  it('gives short ids that lead back, even when ends collide or another id begins so', async () => {
    const ids = ['0199aaaa-1-12345678', '0199aaaa-2-12345678', '0199aaaa-3-0199aaaa'];
    for (const id of ids) await note(id);
    const catalog = new Catalog();
    expect(ids.map((id) => catalog.shortId(id))).toEqual([ids[0], ids[1], '0199aaaa']);
    expect(ids.map((id) => catalog.find(catalog.shortId(id)).id)).toEqual(ids);
  });

  it('keeps a conversation whose transcript was compressed', async () => {
    const file = host.write({ 'rollout.jsonl': '' });
    await note('a', { file });
    renameSync(file, `${file}.zst`);
    expect(listed()).toHaveLength(1);
  });
});

describe('admission', () => {
  it('lets in one of many that ask at once, and the next when that one leaves', async () => {
    const trackers = Array.from({ length: 6 }, newTracker);
    const outcomes = await Promise.allSettled(trackers.map((tracker) => tracker.reserve('a')));
    const [winner, ...others] = trackers.filter((_, index) => outcomes[index].status === 'fulfilled');
    expect(others).toEqual([]);
    await winner.reserve('a');
    await expect(newTracker().reserve('A')).rejects.toThrow(`process ${process.pid}`);
    winner.observe('thread/closed', { threadId: 'a' }, {});
    await newTracker().reserve('a');
  });

  it('is not blocked by a process that only has the id of the holder', async () => {
    host.write({ [statePath('open-v1/a.json')]: { pid: process.ppid, birth: 'long ago' } });
    expect(holderOf('a')).toBeUndefined();
    await newTracker().reserve('a');
    expect(holderOf('a').pid).toBe(process.pid);
  });

  it.each([process.platform, 'darwin'])('tells a live process from a dead one as on %s', async (platform) => {
    const child = spawn('sleep', ['100']);
    onTestFinished(() => void child.kill());
    expect(birthOf(child.pid, platform)).toMatch(/\d/);
    child.kill('SIGKILL');
    await once(child, 'exit');
    expect(birthOf(child.pid, platform)).toBeUndefined();
  });
});
