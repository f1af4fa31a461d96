import { randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { targetOf } from '../../lib/provision/targets.ts';
import { smallCodex } from '../support/releases.ts';
import { meddling, setUp } from './setup.ts';

const LARGE = { 'codex-resources/bwrap': randomBytes(3e6) };

test("installs only what a workspace needs of the host's package, and a warm start finds it", async () => {
  const w = await setUp(LARGE);
  expect(await w.locate()).toBe('|');
  const { codex, place, version } = await w.provision();
  expect({ place, version }).toEqual({ place: w.place, version: '0.200.0' });
  expect(await w.locate()).toBe(`${codex}|${place}`);
  expect(await w.locate({ version: 'rust-v0.200.0' })).toBe(`${codex}|${place}`);
  for (const policy of [{ version: 'latest' }, { version: '0.199.0' }, { remoteCodex: '/opt/codex' }]) {
    expect(await w.locate(policy)).toBe('|');
  }
  expect(readdirSync(path.dirname(codex))).toEqual(['codex']);
  expect(statSync(path.join(codex, '../../codex-resources/bwrap')).size).toBe(3e6);
  expect(statSync(place).mode & 0o777).toBe(0o700);
  expect([w.requests(), w.leftInPlace(), w.cached('drafts')]).toEqual([[], [], []]);
  expect(w.cached('bundles-v1')).toHaveLength(1);
});

test('is not confused by a banner, and can be silent', async () => {
  const w = await setUp();
  const over = {
    async startLoader() {
      const running = await w.link.startLoader();
      running.stdin.write('printf Welcome; echo noise >&2; IFS= read -r script && eval "$(printf %b "$script")"\n');
      return running;
    },
  };
  expect(await w.provision({}, { over, mayStart: false })).toMatchObject({ place: w.place });
  expect(w.said()).toBe('');
});

test('two first runs on one host upload once', async () => {
  const w = await setUp(LARGE);
  const [first, second] = await Promise.all([w.provision(), w.provision()]);
  expect(second).toEqual(first);
  expect(w.said().match(/Installing/g)).toHaveLength(1);
});

test('a run that finishes second keeps what the first published', async () => {
  const w = await setUp(LARGE);
  const { codex } = await w.provision();
  const { ino } = statSync(codex);
  const folder = path.join(codex, '../..');
  renameSync(folder, `${w.host.root}/aside`);
  const over = meddling(w.link, (piece) => {
    if (!existsSync(folder)) renameSync(`${w.host.root}/aside`, folder);
    return piece;
  });
  expect(await w.provision({}, { over })).toMatchObject({ codex });
  expect(statSync(codex).ino).toBe(ino);
  expect(readdirSync(folder).sort()).toEqual(['bin', 'codex-package.json', 'codex-path', 'codex-resources', 'used']);
  expect(w.leftInPlace()).toEqual([]);
});

test.each([
  ['is cut off', () => undefined, /cut short/],
  ['is garbled', (piece) => (piece.length > 1e5 ? Buffer.from(piece).fill(7, 5000, 5010) : piece), /wrong checksum/],
  [
    'is swapped for another valid archive',
    (piece) => gzipSync(Buffer.from(gunzipSync(piece).toString('latin1').replace('needle', 'noodle'), 'latin1')),
    /wrong checksum/,
  ],
  ['loses its link', (_piece, running) => void running.stop(), /interrupted|cut short/],
])('an upload that %s installs nothing', async (_name, change, message) => {
  const w = await setUp(LARGE);
  await expect(w.provision({}, { over: meddling(w.link, change) })).rejects.toThrow(message);
  // With its link gone, the script clears up by itself, a moment later.
  await expect.poll(w.leftInPlace, { timeout: 20_000 }).toEqual([]);
  expect([w.installed(), await w.locate()]).toEqual([[], '|']);
  await expect(w.provision()).resolves.toMatchObject({ version: '0.200.0' });
});

test('a damaged install and a damaged cache are both made again', async () => {
  const w = await setUp(LARGE);
  const { codex } = await w.provision();
  writeFileSync(codex, '#!/bin/sh\nexit 1\n');
  w.host.write({ [`home/.cache/codex-devpod/bundles-v1/${w.cached('bundles-v1')[0]}/codex.tar.gz`]: randomBytes(3e6) });
  await w.provision();
  expect((await w.host.run(codex, ['--version'])).stdout).toBe('codex-cli 0.200.0\n');
  expect(w.said()).toContain('may be damaged');
});

test('a failed probe is remembered until --sync always', async () => {
  const w = await setUp();
  w.publish('0.199.0', { files: { 'bin/codex': '#!/bin/sh\necho Illegal instruction >&2; exit 132\n' } });
  for (const sync of ['auto', 'auto', 'always']) {
    await expect(w.provision({ version: '0.199.0', sync })).rejects.toThrow(/does not run.*Illegal instruction/);
  }
  expect(w.said().match(/Installing/g)).toHaveLength(2);
  expect(w.installed()).toEqual([]);
});

test('a package that holds another version is refused', async () => {
  const w = await setUp();
  w.publish('0.199.0', { files: { 'bin/codex': smallCodex('0.198.0') } });
  await expect(w.provision({ version: '0.199.0' })).rejects.toThrow('calls itself codex-cli 0.198.0');
});

test('an rg that does not work is left out, with a warning', async () => {
  const w = await setUp({ 'codex-path/rg': '#!/bin/sh\nexit 1\n' });
  const { codex } = await w.provision();
  expect(readdirSync(path.join(codex, '../../codex-path'))).toEqual([]);
  expect(w.said()).toContain('install ripgrep');
});

test('a macOS workspace gets its own package, checked with shasum', async () => {
  const w = await setUp();
  for (const tool of ['uname', 'sha256sum']) rmSync(path.join(w.bin, tool), { force: true });
  w.host.write({ 'tools/uname': '#!/bin/sh\necho Darwin x86_64\n' }, 0o755);
  w.publish('0.199.0', { target: targetOf('Darwin-x86_64') });
  expect((await w.provision({ version: '0.199.0' })).codex).toContain('0.199.0-Darwin-x86_64');
  w.host.write({ 'tools/uname': '#!/bin/sh\necho Linux riscv64\n' }, 0o755);
  await expect(w.provision()).rejects.toThrow(/no release.*Linux-riscv64/);
});

test('names the tools that are missing before it sends anything', async () => {
  const w = await setUp();
  for (const tool of ['tar', 'gzip']) rmSync(path.join(w.bin, tool));
  await expect(w.provision()).rejects.toThrow('needs gzip, tar in the workspace');
});

test('does not follow a link that has the name of our folder', async () => {
  const w = await setUp();
  const { place: elsewhere } = await w.provision({ remoteDir: '~/elsewhere' });
  mkdirSync(path.dirname(w.place));
  symlinkSync(elsewhere, w.place);
  expect(await w.locate()).toBe('|');
  const { codex, place } = await w.provision();
  expect(place).toMatch(/codex-devpod\.\d+\.\w{6}$/);
  expect(await w.locate()).toBe(`${codex}|${place}`);
});

test('prunes on both sides: all but the last used, and drafts that were abandoned', async () => {
  const w = await setUp();
  const longAgo = (file, days) => utimesSync(file, new Date(), new Date(Date.now() - days * 86_400_000));
  const install = (version) => w.provision({ version });
  for (const minor of [1, 2, 3]) {
    w.publish(`0.${minor}.0`);
    longAgo(path.join((await install(`0.${minor}.0`)).codex, '../../used'), 10 - minor);
    longAgo(path.join(w.host.home, '.cache/codex-devpod/bundles-v1', w.cached('bundles-v1').at(-1)), 10 - minor);
  }
  expect(w.installed()).toEqual(['0.2.0', '0.3.0']);
  await w.locate({ version: '0.2.0' });
  for (const name of ['draft.old', 'draft.live']) mkdirSync(path.join(w.place, name));
  longAgo(path.join(w.place, 'draft.old'), 1);
  await w.provision();
  expect(w.installed()).toEqual(['0.2.0', '0.200.0']);
  expect(w.leftInPlace()).toEqual(['draft.live']);
  expect(w.cached('bundles-v1').map((name) => name.split('-')[0])).toEqual(['0.2.0', '0.3.0', 'host']);
});
