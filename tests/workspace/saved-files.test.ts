import { readFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { envFiles } from '../../lib/access/env-files.ts';
import { seccompProfile } from '../../lib/runtimes/managed/seccomp.ts';
import { configuredSettings } from '../../lib/settings/configured.ts';
import { parseEnvText } from '../../lib/system/env-text.ts';
import { readJsonc } from '../../lib/system/jsonc.ts';
import { readToml } from '../../lib/system/toml.ts';
import { serversIn } from '../../mcp/frame/user-servers-file.ts';
import { scriptsOf, serverProblems } from '../../mcp/frame/user-servers.ts';
import { enterHost } from '../support/devcontainer.ts';

const READERS = [
  ['a.json', '{\n"a": "café"}', async (file) => readJsonc(file, 'bad').value],
  ['a.toml', '\na = "café"', readToml],
  ['.env', '\na=café', async (file) => envFiles(path.dirname(file), ['development']).environment],
];

test.each(READERS)('%s is read as UTF-8, and any other encoding is named', async (name, text, read) => {
  const host = enterHost();
  const saved = (bytes) => read(host.write({ [name]: bytes }));
  expect(await saved(`\ufeff${text.replace('\n', ' \r\n')}`)).toEqual({ a: 'café' });
  expect(await saved(text.replace('é', '\ufffd'))).toEqual({ a: 'caf\ufffd' });
  await expect(saved(Buffer.from(text, 'latin1'))).rejects.toThrow(`${name} is not UTF-8 text, on line 2`);
  for (const wide of [`\ufeff${text}`, text.replace('é', 'e')])
    await expect(saved(Buffer.from(wide, 'utf16le'))).rejects.toThrow(`${name} is not UTF-8 text`);
});

test.each(READERS.slice(0, 2))('a no-break space in %s is named', async (name, text, read) => {
  const file = enterHost().write({ [name]: text.replace(' "c', '\u00a0"c') });
  await expect(read(file)).rejects.toMatchObject({ fix: expect.stringContaining('unusual space') });
});

test('no line of an env file disturbs its neighbours', () => {
  const filler = fc.constantFrom('', ' \t', '# a="b', "  # it's", 'stray words', 'C="a\\"b"');
  const ending = fc.constantFrom('\n', '\r\n', '\r');
  const entries = ['A=', 'export B = two words ', ' KEY="one', '', 'two" # note', "LAST='#='"];
  fc.assert(
    fc.property(filler, fc.constantFrom(0, 1, 2, 5, 6), ending, (line, place, end) => {
      expect(parseEnvText(entries.toSpliced(place, 0, line).join(end))).toEqual({
        variables: Object.entries({ A: '', B: 'two words', KEY: 'one\n\ntwo', LAST: '#=' }),
        hasOtherLines: /^\w/.test(line),
      });
    }),
    { seed: 1 },
  );
});

test('~/ in config.toml is the home folder, in paths on the host only', async () => {
  const host = enterHost();
  host.write({ 'home/.config/codex-devpod/config.toml': 'codex-home = "~/work"\nremote-dir = "~/codex"' });
  expect(await configuredSettings()).toEqual({ 'codex-home': `${host.home}/work`, 'remote-dir': '~/codex' });
});

test('a seccomp profile may have comments, and its errors are located', () => {
  const host = enterHost();
  const copyOf = (text) => seccompProfile({ stateFolder: host.root }, host.write({ 'mine.json': text })).file;
  expect(readFileSync(copyOf('// mine\r\n{"defaultAction": "A",}'), 'utf8')).toBe('{"defaultAction":"A"}');
  expect(() => copyOf('{\n"defaultAction" "A"}')).toThrow('mine.json:2:17: colon expected');
});

test('no setting of an MCP server is lost to its letter case or its quotes', async () => {
  const host = enterHost();
  const read = (mcpServers) => serversIn(host.write({ 'mcp.json': { mcpServers } }));
  const servers = await read({ on: { Command: 'x', Args: ['a'], Env: { Key: 'v' } }, off: { Disabled: true } });
  expect(servers).toMatchObject([{ settings: { command: 'x', args: ['a'], env: { Key: 'v' } } }]);
  await expect(read({ off: { command: 'x', disabled: 'true' } })).rejects.toThrow('true or false');
});

test.each([
  ['run', '#!/bin/sh\r\n', 'Windows line endings'],
  ['run', '\ufeff#!/bin/sh\n', 'byte order mark'],
  ['run.js', Buffer.from('\ufeff1', 'utf16le'), 'not UTF-8'],
  ['run.js', '#!/usr/bin/env node\r\n', undefined],
])('the MCP script %s, saved as %j, is judged before it starts', (name, text, flaw) => {
  enterHost().write({ [`home/.config/codex-devpod/mcp/${name}`]: text }, 0o755);
  expect(serverProblems(scriptsOf({})[0])).toMatchObject(flaw ? [{ problem: expect.stringContaining(flaw) }] : []);
});
