import fc from 'fast-check';
import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DEFAULT_POLICY, validatePolicy } from '../../lib/provision/policy.ts';
import { checkedValue } from '../../lib/settings/option.ts';
import { SETTINGS } from '../../lib/settings/table.ts';
import { smallCodex } from '../support/releases.ts';
import { user } from '../support/user.ts';
import { actions, setUp } from './setup.ts';

const { canAsk, confirm } = user;
// The tests may be run from a terminal, and must not ask on it.

describe('options', () => {
  test.each([
    [' Latest', 'latest'],
    ['rust-v0.153.4', '0.153.4'],
    ['v0.153.4', '0.153.4'],
    ['0.154.0-alpha.2', '0.154.0-alpha.2'],
  ])('--version %j means %s', (typed, version) => {
    expect(validatePolicy({ ...DEFAULT_POLICY, version: typed }).version).toBe(version);
  });

  test.each([
    [{ version: '0.153' }, '--version'],
    [{ version: '../0.1.0' }, '--version'],
    [{ remoteCodex: './codex' }, '--remote-codex'],
    [{ remoteDir: 'tools' }, '--remote-dir'],
    [{ remoteDir: '/a\nb' }, '--remote-dir'],
  ])('%j is wrong usage', (policy, option) => {
    const failure = expect.objectContaining({ code: 'usage', message: expect.stringContaining(option) });
    expect(() => validatePolicy({ ...DEFAULT_POLICY, ...policy })).toThrow(failure);
  });

  test('the settings table refuses another --sync', () => {
    expect(() => checkedValue('yes', SETTINGS.sync, '--sync')).toThrow('--sync must be one of auto, always, never');
  });

  test('any --remote-dir stays text', async () => {
    const w = await setUp();
    const name = fc.string({ unit: fc.constantFrom(...' \'"$`\\*?[]()&;#%é-a'), minLength: 1 });
    const installsThere = fc.asyncProperty(name, async (folder) => {
      const remoteDir = `${w.host.root}/any/${folder}`;
      const { codex, place } = await w.provision({ remoteDir });
      expect(place).toBe(`${remoteDir}/codex-devpod.${process.getuid()}`);
      expect(await w.locate({ remoteDir })).toBe(`${codex}|${place}`);
    });
    await fc.assert(installsThere, { seed: 1, numRuns: 8 });
  });
});

describe("the host's version", () => {
  test('replaces an older Codex, or names both when it cannot be had', async () => {
    const w = await setUp();
    w.host.write({ 'tools/codex': smallCodex('0.199.0') }, 0o755);
    const wrapped = actions(w.link, { ...w.hostCodex, package: undefined, isNative: false }, { remoteDir: '~/x' });
    expect(await wrapped.provision()).toMatchObject({ codex: `${w.bin}/codex`, version: '0.199.0' });
    expect(w.said()).toContain('The workspace runs Codex 0.199.0 and the host 0.200.0');
    expect(await wrapped.locate()).toBe('|');
    expect(await w.provision()).toMatchObject({ version: '0.200.0' });
  });

  test('is taken from PATH there, until that file changes', async () => {
    const w = await setUp();
    const codex = w.host.write({ 'tools/codex': smallCodex('0.200.0') }, 0o755);
    expect(await w.provision()).toEqual({ codex, place: w.place, version: '0.200.0' });
    expect([w.installed(), await w.locate()]).toEqual([[], `${codex}|${w.place}`]);
    appendFileSync(codex, '# updated\n');
    expect(await w.locate()).toBe('|');
  });

  test('is sent as a bare executable when there is no package and no download', async () => {
    const w = await setUp();
    const bare = actions(w.link, { ...w.hostCodex, package: undefined }, { remoteDir: '~/x' });
    expect(await bare.provision()).toMatchObject({ version: '0.200.0' });
    expect(w.said()).toContain('sent alone');
  });
});

describe('a pin', () => {
  test('never falls back', async () => {
    const w = await setUp();
    await w.provision();
    await expect(w.provision({ version: '0.1.0' })).rejects.toThrow(/Cannot download Codex 0.1.0/);
    await expect(w.provision({ version: '0.1.0', sync: 'never' })).rejects.toThrow('has Codex 0.200.0 but not 0.1.0');
  });

  test('makes no request once it is cached', async () => {
    const w = await setUp();
    w.publish('0.199.0');
    await w.provision({ version: '0.199.0' });
    const requests = w.requests();
    expect(await w.provision({ version: 'rust-v0.199.0', remoteDir: '~/second' })).toMatchObject({
      version: '0.199.0',
    });
    expect(w.requests()).toEqual(requests);
  });
});

describe('latest', () => {
  test.each([
    ['auto, unattended', {}, {}, '0.200.0'],
    ['auto, with --yes', {}, { yes: true }, '0.201.0'],
    ['always', { sync: 'always' }, {}, '0.201.0'],
  ])('with --sync %s', async (_name, policy, options, version) => {
    const w = await setUp();
    await w.provision();
    w.publish('0.201.0');
    expect(await w.provision({ version: 'latest', ...policy }, options)).toMatchObject({ version });
  });

  test('asks on a terminal', async () => {
    const w = await setUp();
    await w.provision();
    w.publish('0.201.0');
    for (const [answer, version] of [
      [false, '0.200.0'],
      [true, '0.201.0'],
    ]) {
      canAsk.mockReturnValueOnce(true);
      confirm.mockResolvedValueOnce(answer);
      expect(await w.provision({ version: 'latest' })).toMatchObject({ version });
    }
  });

  test('looks nothing up with --sync never, does not downgrade, and survives a failed update', async () => {
    const w = await setUp();
    await expect(w.provision({ sync: 'never' })).rejects.toThrow('has no working Codex');
    await w.provision();
    await w.provision({ version: 'latest', sync: 'never' });
    expect(w.requests()).toEqual([]);
    for (const [version, files] of [['0.199.0'], ['0.201.0', { 'bin/codex': '#!/bin/sh\nexit 1\n' }]]) {
      w.publish(version, { files });
      expect(await w.provision({ version: 'latest', sync: 'always' })).toMatchObject({ version: '0.200.0' });
    }
  });

  const reset = String(Math.floor(Date.now() / 1000) + 1800);
  test.each([
    ['403', (response) => response.writeHead(403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset }).end()],
    ['429', (response) => response.writeHead(429, { 'retry-after': '60' }).end()],
  ])('a rate limit (%s) is named, and stops only a start that has nothing else', async (_status, answer) => {
    const w = await setUp();
    w.npm.answer = w.gitHub.answer = answer;
    await expect(w.provision({ version: '0.1.0' })).rejects.toMatchObject({
      message: expect.stringContaining('rate limit'),
      fix: expect.stringMatching(/Try again in \d+ min/),
    });
    expect(await w.provision({ version: 'latest' })).toMatchObject({ version: '0.200.0' });
  });

  test('servers that never answer leave the working Codex in use', async () => {
    const w = await setUp();
    await w.provision();
    w.npm.answer = w.gitHub.answer = () => {};
    expect(await w.provision({ version: 'latest' })).toMatchObject({ version: '0.200.0' });
    expect(w.said()).toMatch(/no answer within[^]*Keeping Codex 0.200.0/);
  });
});

test('--remote-codex is used as it is, or not at all', async () => {
  const w = await setUp();
  const codex = w.host.write({ 'remote/my codex': smallCodex('0.200.0'), 'remote/old': smallCodex('0.1.0') }, 0o755);
  const remoteCodex = '~/my codex';
  expect(await w.provision({ remoteCodex, version: 'latest' })).toEqual({ codex, place: w.place, version: '0.200.0' });
  expect([await w.locate({ remoteCodex }), await w.locate()]).toEqual([`${codex}|${w.place}`, '|']);
  expect(await w.provision({ remoteCodex: '~/old' })).toMatchObject({ version: '0.1.0' });
  await expect(w.provision({ remoteCodex, version: '0.1.0' })).rejects.toThrow('--version asks for 0.1.0');
  await expect(w.provision({ remoteCodex: '/nowhere' })).rejects.toThrow('no such program');
  await expect(w.provision({ remoteCodex: 'tee' })).rejects.toThrow('Cannot use --remote-codex tee');
  expect([w.requests(), w.installed()]).toEqual([[], []]);
});
