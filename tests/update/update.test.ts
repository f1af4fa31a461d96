import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git } from '../install/sources.ts';
import { makeHost, ROOT } from '../support/host.ts';
import { serveReleases, smallCodex, writePackage } from '../support/releases.ts';
import { makeUser, packCopy, writeCopy } from './copies.ts';

const says = (text) => ({ status: 0, stdout: expect.stringContaining(text) });
const failure = (text, status = 1) => ({ status, stderr: expect.stringContaining(text) });
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

test('it follows the checkout that it came from, by commit too, and goes back only when asked', async () => {
  const user = makeUser();
  const checkout = writeCopy(user, 'my checkout', '1.0.0');
  commitAll(checkout);
  await user.installFrom(checkout);
  expect(await user.update()).toMatchObject(says('is up to date'));
  git(checkout, 'commit', '--allow-empty', '-m', 'More');
  expect(await user.update('--check')).toMatchObject(says('Run: codex-devpod update'));

  writeCopy(user, checkout, '0.9.0');
  expect(await user.update()).toMatchObject(says('1.0.0 is up to date'));
  git(checkout, 'commit', '-am', 'Older');
  expect(await user.update('--update-source', `file://${checkout}`)).toMatchObject(failure('older than 1.0.0'));
  expect(await user.update('0.9.0')).toMatchObject(says('Updated'));
  expect(await user.version()).toBe('0.9.0');
});

test("a folder in the project that is named like the source's URL is not the source", async () => {
  const user = makeUser();
  await user.installFrom(user.write({ 'first.tgz': packCopy(user, '1.0.0') }));
  await serveReleases(user);
  writeCopy(user, 'github:me/ours', '9.0.0');
  expect(await user.update('--update-source', 'github:me/ours')).toMatchObject(failure('has no release'));
  expect(await user.version()).toBe('1.0.0');
});

test("installed from a release's tag, it takes the highest release and keeps its source", async () => {
  const user = makeUser();
  const repository = path.join(user.root, 'repository');
  for (const version of ['1.9.0', '1.10.0', '2.0.0-rc.1']) {
    commitAll(writeCopy(user, repository, version));
    git(repository, 'tag', '-am', version, `v${version}`);
  }
  await user.installFrom(`git+file://${repository}#v1.9.0`);
  expect(await user.update()).toMatchObject(says('to 1.10.0'));
  expect(await user.update()).toMatchObject(says(`1.10.0 is up to date: file://${repository} has 1.10.0`));
  expect(await user.update('3.0.0')).toMatchObject(failure('has no version 3.0.0'));
});

test('from a feed or GitHub, only a release with the right checksum and version replaces ours', async () => {
  const user = makeUser();
  await user.installFrom(user.write({ 'first.tgz': packCopy(user, '1.0.0') }));
  expect(await user.update()).toMatchObject(says('is up to date'));
  const { gitHub, storage } = await serveReleases(user);
  const tarball = (storage.pages['/two.tgz'] = packCopy(user, '2.0.0'));
  const good = { version: '2.0.0', url: 'two.tgz', sha256: sha256(tarball) };
  const faults = {
    'published sha256 checksum': { sha256: sha256('other') },
    'with a SHA-256 checksum': { sha256: undefined },
    'calls itself codex-devpod 2.0.0': { version: '3.0.0' },
    'releases.0.version is missing or wrong': { version: 'new' },
  };
  for (const [message, fault] of Object.entries(faults)) {
    storage.pages['/feed.json'] = { format: 1, releases: [{ ...good, ...fault }] };
    expect(await user.update('--update-source', `${storage.url}/feed.json`)).toMatchObject(failure(message));
  }
  expect([await user.version(), readdirSync(`${user.home}/.cache/codex-devpod/drafts`)]).toEqual(['1.0.0', []]);

  const asset = {
    name: 'codex-devpod-2.0.0.tgz',
    digest: `sha256:${good.sha256}`,
    browser_download_url: `${gitHub.url}/asset`,
  };
  gitHub.pages['/repos/owner/name/releases/latest'] = { tag_name: 'v2.0.0', assets: [asset] };
  gitHub.pages['/asset'] = new URL('/two.tgz', storage.url);
  expect(await user.update('--update-source=github:owner/name')).toMatchObject(says('to 2.0.0'));
  expect(await user.version()).toBe('2.0.0');
  gitHub.answer = (response) => response.writeHead(403, { 'x-ratelimit-remaining': '0' }).end();
  expect(await user.update()).toMatchObject(failure('rate limit'));
  // A loopback address that is not known as one, so that the guard is all that stands in the way.
  const plain = `${storage.url.replace('127.0.0.1', '127.1')}/feed.json`;
  expect(await user.update('--update-source', plain)).toMatchObject(failure('Use HTTPS', 2));
});

test('a copy that a checkout or npm manages is told the command', async () => {
  const user = makeUser();
  expect(await user.cli(['update'])).toMatchObject(failure(`git -C ${ROOT} pull`));
  user.write({ 'app/package.json': {} });
  for (const [place, option] of Object.entries({ lib: '--global', app: `--prefix ${user.root}/app` })) {
    const program = `${writeCopy(user, `${place}/node_modules/codex-devpod`, '1.0.0')}/dist/codex-devpod.cjs`;
    expect(await user.run('node', [program, 'update'])).toMatchObject(failure(`npm install ${option}`));
  }
});

test('our own Codex on the host is replaced only by one that works, and not while it runs', async () => {
  const host = makeHost();
  const { publish } = await serveReleases(host);
  const files = { 'bin/codex': `${smallCodex('0.200.0')}[ "$1" != wait ] || while sleep 1; do :; done\n` };
  const codex = writePackage(`${host.home}/.cache/codex-devpod/host-codex`, '0.200.0', { files });
  const version = async () => (await host.run(codex, ['--version'])).stdout;

  publish('0.201.0', { files: { 'bin/codex': '#!/bin/sh\n' } });
  expect((await host.cli(['update'])).stderr).toContain('not a working Codex');
  publish('0.202.0');
  expect((await host.cli(['update', '--check'])).stdout).toContain('can be updated to 0.202.0');
  const running = host.startProgram(codex, ['wait']);
  expect((await host.cli(['update'])).stderr).toContain('is running');
  running.child.kill();
  await running.done;
  expect(await version()).toContain('0.200.0');
  expect((await host.cli(['update'])).stdout).toContain('is now 0.202.0');
  expect(await version()).toContain('0.202.0');
});

test.runIf(process.platform === 'linux')('it uninstalls itself and its service, with the checkout gone', async () => {
  const user = makeUser();
  const checkout = writeCopy(user, 'checkout', '1.0.0');
  await user.installFrom(checkout);
  rmSync(checkout, { recursive: true });
  const unit = `${user.home}/.config/systemd/user/codex-devpod.service`;
  user.write({ [unit]: `ExecStart=${user.launcher} service run` });
  user.write({ 'bin/systemctl': '#!/bin/sh\necho "$*" >>"$HOME/calls"\n' }, 0o755);
  expect(await user.cli(['uninstall', '--yes'])).toMatchObject(failure('does not remove itself'));
  expect(await user.run(user.launcher, ['uninstall', '--yes'])).toMatchObject({ status: 0 });
  expect(readFileSync(`${user.home}/calls`, 'utf8')).toContain('disable --now codex-devpod.service');
  expect([unit, user.launcher, `${user.home}/.local/share/codex-devpod`].filter(existsSync)).toEqual([]);
});
