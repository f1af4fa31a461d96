import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { create } from 'tar';
import { afterAll, beforeAll } from 'vitest';
import { dependencies } from '../../package.json';
import { makeHost, ROOT } from '../support/host.ts';

export const INSTALLER = path.join(ROOT, 'install.sh');

export function git(folder, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', ['-C', folder, ...identity, ...args], { env, encoding: 'utf8', stdio: 'pipe' });
}

export function commitAll(folder) {
  git(folder, 'init');
  git(folder, 'add', '.');
  git(folder, 'commit', '--message', 'Add everything');
}

/** The working tree as a fresh clone would have it, for all of a file's tests to share. */
export function useFreshClone() {
  const scratch = realpathSync(mkdtempSync('/var/tmp/codex-devpod-test-'));
  const clone = path.join(scratch, 'fresh clone');
  beforeAll(() => {
    const leftOut = ['.git', 'dist', 'node_modules'].map((name) => path.join(ROOT, name));
    cpSync(ROOT, clone, { recursive: true, filter: (file) => !leftOut.includes(file) });
    commitAll(clone);
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  return clone;
}

const npmSetting = (name) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
const npmAccess = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /_proxy$|^NODE_EXTRA_CA_CERTS$/i.test(name))),
  ...Object.fromEntries(['userconfig', 'registry', 'cache'].map((name) => [`npm_config_${name}`, npmSetting(name)])),
  npm_config_prefer_offline: 'true',
  // `npm test` put our own tools on PATH, where they could cover for one that an install lacks.
  PATH: process.env.PATH.replaceAll(/[^:]*node_modules[^:]*:/g, ''),
};

/** Stands in for better-sqlite3's download with the binary that we have, or each install would compile it anew. */
function sqlitePrebuilds() {
  const cwd = path.join(ROOT, 'node_modules/better-sqlite3');
  const folder = path.join(ROOT, 'node_modules/.cache/codex-devpod');
  const target = `node-v${process.versions.modules}-${process.platform}-${process.arch}`;
  const file = path.join(folder, `better-sqlite3-v${dependencies['better-sqlite3']}-${target}.tar.gz`);
  if (existsSync(file)) return folder;
  mkdirSync(folder, { recursive: true });
  create({ cwd, file: `${file}.${process.pid}`, gzip: true, sync: true }, ['build/Release/better_sqlite3.node']);
  renameSync(`${file}.${process.pid}`, file);
  return folder;
}

/** A host whose npm reaches the real user's registry and cache. Its `bin` is first on PATH, and has no Codex. */
export function makeHostWithNpm(extraEnv = {}) {
  const host = makeHost({ ...npmAccess, npm_config_better_sqlite3_local_prebuilds: sqlitePrebuilds(), ...extraEnv });
  host.env.PATH = `${host.bin}:${host.env.PATH}`;
  return {
    ...host,
    launcher: path.join(host.home, '.local/bin/codex-devpod'),
    install: (args, options) => host.run('sh', [INSTALLER, ...args], options),
  };
}
