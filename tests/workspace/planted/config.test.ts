import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  parseGitConfig,
  UNREADABLE,
  withoutSettings,
  withSettings,
} from '../../../lib/workspace/planted/config-file.ts';
import { isHarmless } from '../../../lib/workspace/planted/config-rules.ts';

const HEADERS = ['[core]', '[CoRe]', '[user]', '[remote "a.b"]', '[remote.X]', '[branch "\\"\xe9]"]', '[alias]'];
const NAMES = ['fsmonitor', 'FsMonitor', 'bare', 'name', 'url', 'merge', 'pager', 'x-1'];
const PIECES = [
  'a',
  'false',
  'ext::x',
  '" #;"',
  '\\\n',
  '\\\r\n',
  '\\n',
  '\\"',
  '\\\\',
  ' ',
  '\xff',
  '[core]',
  ' # c\\',
];
const NOISE = [
  '"',
  '\\',
  '\0',
  '\r',
  '\t',
  '\v',
  '[',
  ']',
  '=',
  '#',
  ';',
  '\xef\xbb\xbf',
  '[core "pager\0"]',
  '[ "x"]',
];

const oneOf = (list) => fc.constantFrom(...list);
const value = fc.array(oneOf(PIECES), { maxLength: 4 }).map((pieces) => ` = ${pieces.join('')}`);
const setting = fc.tuple(oneOf(['', '\t']), oneOf(NAMES), fc.option(value), oneOf(['\n', '\n', '\r\n']));
const part = fc.oneof(
  { weight: 12, arbitrary: setting.map((parts) => parts.join('')) },
  { weight: 6, arbitrary: fc.tuple(oneOf(HEADERS), oneOf(['\n', '', ' '])).map((parts) => parts.join('')) },
  { weight: 1, arbitrary: oneOf(NOISE) },
);
const config = fc
  .tuple(oneOf(HEADERS), fc.array(part, { maxLength: 12 }), fc.nat(2))
  .map(([header, parts, cut]) => (header + parts.join('')).slice(0, cut === 0 ? -1 : undefined));

/** What the real git reads in a text, or undefined if it refuses it. Versions differ in how they keep white space. */
function readByGit(text) {
  const options = { input: Buffer.from(text, 'latin1'), encoding: 'latin1', cwd: '/' };
  const { status, stdout } = spawnSync('git', ['config', '--file', '-', '--list', '--null'], options);
  const entries = [...stdout.matchAll(/([^\0\n]+)(?:\n([^\0]*))?\0/g)];
  return status === 0 ? plain(entries.map(([, key, value = null]) => ({ key, value }))) : undefined;
}

const plain = (settings) =>
  settings.map(({ key, value }) => ({ key, value: value?.replaceAll(/[\t\r]/g, ' ') ?? null }));

it('leaves git exactly the harmless settings of any text, and can put the others back', () => {
  const property = fc.property(config, (text) => {
    const settings = parseGitConfig(text);
    const [harmless, risky] = [settings.filter(isHarmless), settings.filter((one) => !isHarmless(one))];
    const cleaned = withoutSettings(text, risky);
    expect(readByGit(cleaned)).toEqual(plain(harmless));
    if (risky.some(({ key }) => key === UNREADABLE)) return;
    expect(readByGit(text)).toEqual(plain(settings));
    expect(readByGit(withSettings(cleaned, risky))).toEqual(plain([...harmless, ...risky]));
  });
  fc.assert(property, { seed: 13, numRuns: 200 });
});

it.each([
  ['core.fsmonitor', 'false', true],
  ['core.fsmonitor', 'falsehood', false],
  ['core.somethingnew', 'x', false],
  ['core.x.bare', 'true', false],
  ['remote.a.b.url', 'git@example.com:a', true],
  ['remote.a.url', 'ext::sh -c x', false],
  ['remote.a.url', 'helper://x', false],
  ['remote.a.url', 'ssh://-oProxyCommand=x/a', false],
  ['remote.a.url.uploadpack', 'x', false],
  ['submodule.a.update', '!x', false],
  ['filter.lfs.clean', 'git-lfs clean -- %f', true],
  ['filter.lfs.clean', 'git-lfs clean -- %f\nx', false],
])('%s = %j is harmless: %s', (key, value, expected) => {
  expect(isHarmless({ key, value })).toBe(expected);
});
