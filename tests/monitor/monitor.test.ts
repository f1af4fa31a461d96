import fs, { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runSavedMonitors } from '../../lib/monitor/monitors.ts';
import { findMonitor, removeMonitor, saveMonitor } from '../../lib/monitor/registry.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { eventsIn, makeFolder, SOON } from './setup.ts';

const LATER = () => Date.now() + 1000;

it('reports each kind of change at any depth, and leaves clutter and links alone', async () => {
  const { at, write, start, expectEvents, host } = makeFolder();
  for (const name of ['old', 'gone', 'from', 'dir/a', 'dir/sub/b', 'dir2/c']) write(name);
  await start({ 'watch-ignore': ['out'] }, LATER());
  write('new/deep/é "x".txt');
  write('old', 'more');
  rmSync(at('gone'));
  renameSync(at('from'), at('new/to'));
  renameSync(write('song.part'), at('song'));
  for (const name of ['.git/index', 'a/node_modules/x', '.codex-monitor-session', 'notes~', 'a/out/x']) write(name);
  symlinkSync(host.write({ 'secrets/key': 'x' }), at('link'));
  symlinkSync(`${host.root}/secrets`, at('linked'));
  await expectEvents(
    'created new/deep/é "x".txt',
    'modified old',
    'deleted gone',
    'renamed from new/to',
    'created song',
  );

  renameSync(at('dir'), at('moved'));
  await expectEvents('renamed dir/a moved/a', 'renamed dir/sub/b moved/sub/b');
  rmSync(at('moved'), { recursive: true });
  mkdirSync(at('moved'));
  await expectEvents('deleted moved/a', 'deleted moved/sub/b');
  write('moved/again');
  await expectEvents('created moved/again');
});

it('takes globs as .gitignore does, and new globs make no news of old files', async () => {
  const { write, start, expectEvents } = makeFolder();
  const first = await start({ 'watch-pattern': ['*.wav', '.github/**'] });
  for (const name of ['a/LOUD.WAV', 'two\nlines.wav', 'a/b.txt', '.github/ci.yml', '.other/c.wav']) write(name);
  await expectEvents('created a/LOUD.WAV', 'created two\nlines.wav', 'created .github/ci.yml');
  await first.close();
  write('meanwhile.wav');
  await start({ 'watch-pattern': ['*.{wav,txt}'] }, LATER());
  await expectEvents('created meanwhile.wav');
});

it('gives a recording one run, with all of it, whether it was begun before or after the start', async () => {
  const { at, write, start, runs, events } = makeFolder();
  write('before.wav', 'RIFF');
  await start({ 'watch-debounce': '1', 'watch-include-content': true, 'watch-batch': 1 });
  write('after.wav', 'RIFF');
  for (let chunk = 0; chunk < 30; chunk++) {
    for (const name of ['before.wav', 'after.wav']) appendFileSync(at(name), '~');
    await sleep(50);
  }
  await expect.poll(() => events().sort(), SOON).toEqual(['created after.wav', 'created before.wav']);
  for (const { prompt } of runs()) expect(prompt).toContain(`(first 34 bytes) ---\nRIFF${'~'.repeat(30)}\n`);
});

it('catches up on what changed while it was down, once', async () => {
  const { at, write, start, expectEvents } = makeFolder();
  for (const name of ['same', 'edited', 'dir/gone', 'from']) write(name);
  await (await start({}, LATER())).close();
  write('edited', 'more');
  write('added');
  rmSync(at('dir'), { recursive: true });
  renameSync(at('from'), at('to'));
  const second = await start();
  await expectEvents('modified edited', 'created added', 'deleted dir/gone', 'renamed from to');
  await second.close();
  await start();
  await expectEvents();
});

it('records a run and what it is about together, or neither', async () => {
  const { queue, write, start, expectEvents, status, runs } = makeFolder();
  for (const table of ['runs', 'seenFiles']) {
    const monitor = await start();
    const count = runs().length;
    queue.store.run(`CREATE TRIGGER full BEFORE INSERT ON ${table} BEGIN SELECT raise(ABORT, 'disk full'); END`);
    write(table);
    await expect.poll(() => status().problem, SOON).toBe('disk full');
    await monitor.close();
    expect(runs()).toHaveLength(count);
    queue.store.run('DROP TRIGGER full');
    const next = await start();
    await expectEvents(`created ${table}`);
    await next.close();
  }
});

it('piles up no runs while the workspace is down, then works in bounded batches and one conversation', async () => {
  let isDown = true;
  const open = () => isDown && Promise.reject(new Error('It is down.'));
  const { write, start, expectEvents, status, runs } = makeFolder({ open });
  await start({ 'watch-batch': 10 });
  write('first');
  await expect.poll(() => runs()[0]?.error, SOON).toBe('It is down.');
  const names = Array.from({ length: 35 }, (_, n) => `file${n}`);
  for (const name of names) write(name);
  await expect.poll(status, SOON).toMatchObject({ isRunning: true, queuedRuns: 1, waitingFiles: 35 });
  isDown = false;
  await expectEvents(...['first', ...names].map((name) => `created ${name}`));
  expect(Math.max(...runs().map(({ prompt }) => eventsIn(prompt).length))).toBe(10);
  expect([...new Set(runs().map(({ conversationId }) => conversationId))]).toEqual([status().conversationId]);
});

it('puts as much content in a batch as fits, counted in characters', async () => {
  const { write, start, expectEvents, runs } = makeFolder();
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const name of names) write(name, '語'.repeat(80_000));
  await start({ 'watch-existing': true, 'watch-batch': 6, 'watch-content-bytes': 240_000, 'watch-debounce': '0.2' });
  await expectEvents(...names.map((name) => `created ${name}`));
  expect(runs().map(({ prompt }) => eventsIn(prompt).length)).toEqual([3, 3, 1]);
});

it('holds changes past the cap on runs, and while the folder or the template is unusable', async () => {
  const { folder, write, start, expectEvents, status, events } = makeFolder();
  const options = { 'monitor-prompt': write('MONITOR.md', 'See {{file}}') };
  const capped = await start({ ...options, 'watch-max-runs': '1' });
  await expectEvents();
  write('late');
  await expect.poll(() => status().problem, SOON).toContain('1 runs within an hour');
  await capped.close();
  const starting = start({ ...options, 'watch-debounce': '0.2' });
  write('MONITOR.md', '{{fiel}}');
  await starting;
  await expect.poll(() => status().problem, SOON).toContain('{{fiel}}');
  renameSync(folder, `${folder}-away`);
  await expect.poll(() => status().problem, SOON).toContain('is gone');
  expect(events()).toHaveLength(1);
  writeFileSync(`${folder}-away/MONITOR.md`, '{{file}}');
  renameSync(`${folder}-away`, folder);
  await expectEvents('created late');
});

it.runIf(process.platform === 'linux')("loses nothing when the kernel's queue overflows", async () => {
  const { at, write, start, expectEvents } = makeFolder();
  for (const name of ['a.tmp', 'b.tmp']) write(name);
  await start();
  const capacity = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let n = 0; n <= capacity; n++) fs.utimesSync(at(n % 2 ? 'a.tmp' : 'b.tmp'), n, n);
  write('unannounced');
  await expectEvents('created unannounced');
});

it('scans when the system has no watches left', async () => {
  const refusal = vi.spyOn(fs, 'watch').mockImplementation(() => {
    throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' });
  });
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  syncBuiltinESMExports();
  onTestFinished(() => (refusal.mockRestore(), stderr.mockRestore(), syncBuiltinESMExports()));
  const { write, start, expectEvents } = makeFolder();
  await start({ 'watch-interval': '0.05' });
  write('a/b');
  await expectEvents('created a/b');
  expect(stderr.mock.calls.join()).toContain('max_user_watches');
});

it('follows up on what may be its own output twice, then holds it for the next run, also across a restart', async () => {
  let isLooping = true;
  const answer = async ({ onEvent }) => {
    if (!isLooping) return;
    onEvent('item/started', { item: { type: 'commandExecution', id: 'c', command: 'make' } });
    write(`out${runs().length}`);
  };
  const { write, start, expectEvents, status, runs, events } = makeFolder({ answer });
  const first = await start();
  write('input');
  await expect.poll(() => runs()[2]?.state === 'succeeded' && status().waitingFiles, SOON).toBe(1);
  await sleep(200);
  await first.close();
  await start();
  await sleep(200);
  expect(events()).toEqual(['created input', 'created out1 ?', 'created out2 ?']);
  isLooping = false;
  write('next');
  await expectEvents('created input', 'created out1 ?', 'created out2 ?', 'created out3 ?', 'created next');
});

it('keeps a change that someone made to a file before the agent patched it', async () => {
  const answer = async ({ onEvent }) => {
    if (runs().length > 1) return;
    write('shared', 'theirs');
    await expect.poll(() => status().waitingFiles, SOON).toBe(1);
    await sleep(50);
    const item = { type: 'fileChange', id: 'p', changes: [{ path: '/in/shared' }, { path: '/in/own' }] };
    onEvent('item/started', { item });
    for (const name of ['shared', 'own']) write(name, "the agent's");
    onEvent('item/completed', { item: { ...item, status: 'completed' } });
  };
  const { write, start, expectEvents, runs, status } = makeFolder({ answer });
  await start();
  write('input');
  await expectEvents('created input', 'created shared');
});

it('runs saved monitors as they come and go, and lets no second one into a folder', async () => {
  const { queue, worker, folder, write, planOf, start, expectEvents, status } = makeFolder();
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  runSavedMonitors(worker, cleanup);
  saveMonitor(queue.store, planOf());
  expect(status()).toMatchObject({ isSaved: true, isRunning: false });
  write('early');
  await expectEvents('created early');
  await expect(start()).rejects.toThrow(`A monitor is watching ${folder} already.`);
  removeMonitor(queue, findMonitor(queue.store, folder));
  expect(status()).toBeUndefined();
});
