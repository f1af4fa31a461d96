import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { findHostCodex } from '../../lib/provision/host-codex.ts';
import { CODEX, CODEX_PACKAGE, makeHost } from '../support/host.ts';
import { smallCodex, writePackage } from '../support/releases.ts';
import { setUp } from './setup.ts';

test("sees through npm's launcher to the real Codex, which has every ability", async () => {
  makeHost().enter();
  const { version } = JSON.parse(readFileSync(path.join(CODEX_PACKAGE, 'codex-package.json'), 'utf8'));
  expect(await findHostCodex()).toMatchObject({ executable: CODEX, version, package: { folder: CODEX_PACKAGE } });
});

test('runs nothing on a warm start, and checks again once the file changes', async () => {
  const host = makeHost();
  host.enter();
  const log = path.join(host.root, 'log');
  const install = (version) =>
    writePackage(host.root + '/package', version, { files: { 'bin/codex': `${smallCodex(version)}echo >>${log}\n` } });
  const executable = install('0.1.0');
  symlinkSync(executable, path.join(host.bin, 'codex'));
  expect(await findHostCodex()).toMatchObject({ executable, version: '0.1.0' });
  const runs = readFileSync(log, 'utf8');
  expect(await findHostCodex()).toMatchObject({ executable, version: '0.1.0' });
  expect(readFileSync(log, 'utf8')).toBe(runs);
  install('0.2.0');
  expect(await findHostCodex()).toMatchObject({ version: '0.2.0' });
});

test('keeps a wrapper, and notices when the Codex behind it changes', async () => {
  const host = makeHost();
  host.enter();
  const executable = host.write({ 'bin/codex': `#!/bin/sh\nexec ${host.root}/inner "$@"\n` }, 0o755);
  for (const version of ['0.1.0', '0.2.0']) {
    host.write({ inner: smallCodex(version) }, 0o755);
    expect(await findHostCodex()).toEqual({ executable, version, isNative: false });
  }
});

test('names what is wrong with the Codex that was asked for', async () => {
  const host = makeHost();
  host.enter();
  const old = smallCodex('9.0.0').replace('--version)', "'exec --help') echo --remote-control ;;\n--version)");
  await expect(findHostCodex(host.write({ old }, 0o755))).rejects.toThrow(/9.0.0 .* lacks `codex exec --remote`\.$/);
  await expect(findHostCodex(host.write({ other: '#!/bin/sh\necho hi\n' }, 0o755))).rejects.toThrow('it said: hi');
  await expect(findHostCodex(host.root)).rejects.toThrow('not an executable file');
});

test.each([
  ['a name that is not on PATH', 'my-codex'],
  ['a relative path', './my-codex'],
])("a configured Codex is never the project's own file: %s", async (_, name) => {
  const host = makeHost();
  const cwd = path.dirname(host.write({ 'project/my-codex': `#!/bin/sh\n: >${host.root}/ran\n` }, 0o755));
  const args = ['--runtime', 'local', 'exec', 'hi'];
  const PATH = `.::${host.env.PATH}`;
  const byVariable = await host.cli(args, { cwd, env: { PATH, CODEX_DEVPOD_CODEX: name } });
  host.write({ 'home/.config/codex-devpod/config.toml': `codex = "${name}"\n` });
  const byFile = await host.cli(args, { cwd, env: { PATH } });
  for (const { status, stderr } of [byVariable, byFile]) {
    expect([status, stderr]).toEqual([expect.toBeOneOf([1, 2]), expect.stringContaining('my-codex')]);
  }
  expect(existsSync(`${host.root}/ran`)).toBe(false);
});

test('a bare name is the Codex of that name on PATH', async () => {
  const host = makeHost();
  host.enter();
  const executable = host.write({ 'bin/my-codex': smallCodex('0.1.0') }, 0o755);
  expect(await findHostCodex('my-codex')).toMatchObject({ executable });
});

test.each([
  ['homebrew/Caskroom/codex/0.1.0/codex', '`brew upgrade --cask codex`'],
  ['homebrew/lib/node_modules/@openai/codex/codex', '`npm install -g @openai/codex`'],
  ['tools/codex', 'the way that you installed it'],
])('an old Codex at %s is to be updated by what installed it', async (file, advice) => {
  const host = makeHost();
  symlinkSync(host.write({ [file]: '#!/bin/sh\necho codex-cli 0.1.0\n' }, 0o755), path.join(host.bin, 'codex'));
  const { stderr } = await host.cli(['--runtime', 'local', 'exec', 'hi']);
  expect(stderr).toContain(advice);
});

test('a host with no Codex downloads the whole package, once, and again if it is damaged', async () => {
  const w = await setUp();
  w.publish('0.202.0');
  vi.stubEnv('PATH', w.bin);
  const [first, second] = await Promise.all([findHostCodex(), findHostCodex()]);
  expect(first).toMatchObject({
    version: '0.202.0',
    package: { folder: `${w.host.home}/.cache/codex-devpod/host-codex` },
  });
  expect([second, await findHostCodex()]).toEqual([first, first]);
  expect(existsSync(`${first.executable}-code-mode-host`)).toBe(true);
  expect(w.storage.requests).toHaveLength(1);

  writeFileSync(first.executable, Buffer.alloc(100));
  expect(await findHostCodex()).toEqual(first);
  expect(w.storage.requests).toHaveLength(2);
});
